//! The parts that pages are composed from.

pub mod busy;
pub mod canvas;
mod canvas_surface;
pub mod chart;
pub mod controls;
pub mod download;
pub mod exports;
pub mod flame;
pub mod grid;
pub mod icons;
pub mod keys;
pub mod menu;
pub mod notices;
pub mod pane;
pub mod popover;
pub mod profile_bar;
pub mod search_box;
pub mod tabs;
pub mod tooltip;
