//! Viewports, layout, hit testing and drawing, against a small surface trait.

pub mod chart;
pub mod color;
pub mod flame;
pub mod geometry;
pub mod mesh;
pub mod rank_map;
#[cfg(test)]
mod recording;
pub mod short_names;
pub mod surface;
pub mod svg;
pub mod theme;
pub mod timeline;
pub mod waterfall;

pub use color::Color;
pub use geometry::{Point, Rect, Size};
pub use surface::{Align, Surface, TextStyle};
pub use theme::Theme;
