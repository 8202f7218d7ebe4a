//! The Hotspots page.

use crate::pages::{Fit, Page};

pub const PAGE: Page =
    Page { name: "Hotspots", fit: |_| Fit::Unsupported, follows_selection: true, view: sycamore::prelude::View::new };
