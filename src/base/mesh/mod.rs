//! The shape of a mesh network-on-chip, the classes of its flits, and its settings.

mod classes;
mod geometry;
mod settings;

pub use self::classes::{Classes, Facet, Filter, TRACER_TYPES, TRANSFERS};
pub use self::geometry::{Link, MeshSize, Part, Tile};
pub use self::settings::{MeshSettings, Window};
