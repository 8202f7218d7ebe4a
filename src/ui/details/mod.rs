//! What the details pane shows about the selected slice and the selected area.

mod arguments;
mod slice_detail;
mod slice_list;

pub use slice_detail::{fact, link, slice_detail};
pub use slice_list::slice_list;
