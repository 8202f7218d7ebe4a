//! The picture of a mesh network-on-chip. Its cost follows the blocks in view, not the size of the mesh.

mod draw;
mod heat;
mod layout;
mod levels;
mod squares;

pub use self::heat::{Heat, Load};
pub use self::layout::{Camera, MeshLayout};
pub use self::levels::Level;
pub use self::squares::{Squares, draw_matrix, draw_minimap};
