//! The list of pages. A page is built when it is first shown, and kept with its state until everything is closed.

use sycamore::prelude::*;
use tracedrop_protocol::session::Summary;

use crate::state::transient;

pub const TIMELINE: &str = "Timeline";
pub const SOURCES: &str = "Sources";

/// In the order of the tabs.
pub const PAGES: &[Page] = &[
    crate::overview_page::PAGE,
    crate::timeline::PAGE,
    crate::flame_page::PAGE,
    crate::curves::PAGE,
    crate::serving_page::PAGE,
    crate::traces_page::PAGE,
    crate::gpu_page::PAGE,
    crate::sched_page::PAGE,
    crate::hotspots::PAGE,
    crate::mesh_page::PAGE,
    crate::compare_page::PAGE,
    crate::sql::PAGE,
    crate::sources_page::PAGE,
];

pub struct Page {
    pub name: &'static str,
    pub fit: fn(&Summary) -> Fit,
    /// Whether it follows the time selection, and so has the activity strip above it.
    pub follows_selection: bool,
    pub view: fn() -> View,
}

/// How well a page suits what is open. Files open on the first page of the best fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It has no tab.
    Unsupported,
    Available,
    Best,
    /// The files were recorded for what this page shows.
    Tailored,
}

impl Fit {
    pub fn when(self, supported: bool) -> Self {
        if supported { self } else { Self::Unsupported }
    }
}

pub fn supported(summary: &Summary) -> impl DoubleEndedIterator<Item = &'static Page> {
    PAGES.iter().filter(|page| (page.fit)(summary) != Fit::Unsupported)
}

pub fn opening(summary: &Summary) -> Option<&'static Page> {
    supported(summary).rev().max_by_key(|page| (page.fit)(summary))
}

/// Context that says whether the surrounding page or pane is in front. Behind, its queries wait and its keys rest.
#[derive(Clone, Copy)]
pub struct Shown(pub ReadSignal<bool>);

pub fn use_shown() -> ReadSignal<bool> {
    try_use_context::<Shown>().map_or_else(|| *transient(true), |shown| shown.0)
}
