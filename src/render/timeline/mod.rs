//! The timeline: its state, its layout, and its drawing.
//!
//! An [`Arrangement`] of the summary's tracks gives a [`Layout`]. Scrolled, that is a [`Stage`], which says what lanes
//! to fetch. A [`Scene`] adds the time [`Scale`] and the fetched lanes, and is drawn and hit-tested.

mod arrangement;
mod arrows;
mod counters;
mod hit;
mod layout;
mod marks;
mod picture;
mod ruler;
mod scene;
mod slices;
mod stage;
pub mod strip;
#[cfg(test)]
mod tests;
mod viewport;

pub use arrangement::{Arrangement, CounterMode};
pub use hit::{CounterReading, Hit};
pub use layout::{Content, Depths, Item, Layout};
pub use marks::{Marker, Marks};
pub use ruler::RULER_HEIGHT;
pub use scene::Scene;
pub use stage::{Scroll, Section, Stage};
pub use viewport::{Scale, Viewport, ZoomHistory};
