//! Line icons on a 16 × 16 grid. Each is the data of one stroked path, and converts into a view.

use crate::dom::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub struct Icon(&'static str);

impl Icon {
    pub const LOGO: Self = Self("M3.5 4.5h9M5.5 8h5M7.5 11.5h1");
    pub const FILE: Self = Self("M9 1.75H4.5a1 1 0 0 0-1 1v10.5a1 1 0 0 0 1 1h7a1 1 0 0 0 1-1V5.25L9 1.75v3.5h3.5");
    pub const FOLDER: Self =
        Self("M1.75 4a1 1 0 0 1 1-1H6l1.5 1.75h5.75a1 1 0 0 1 1 1V12a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1z");
    pub const DROP: Self = Self("M8 2v8M5 7l3 3 3-3M2.5 10.5V13a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-2.5");
    pub const EXPORT: Self = Self("M8 10V2M5 5l3-3 3 3M2.5 10.5V13a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-2.5");
    pub const NOTE: Self = Self("M2.5 2.5h11v7l-4 4h-7zM13.5 9.5h-4v4M5 5.5h6M5 8h3");
    pub const LOCK: Self = Self("M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2");
    pub const PLUS: Self = Self("M8 3.5v9M3.5 8h9");
    pub const MINUS: Self = Self("M3.5 8h9");
    pub const CLOSE: Self = Self("M4 4l8 8M12 4l-8 8");
    pub const CHECK: Self = Self("M3.5 8.5l3 3 6-7");
    pub const SEARCH: Self = Self("M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.4 3.4");
    pub const THEME: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h5M8 8h6M8 11h5");
    pub const HELP: Self =
        Self("M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM6.2 6.3A1.8 1.8 0 1 1 8 8.2V9M8 11.3v.1");
    pub const WARNING: Self = Self("M8 2.25l6.25 11H1.75zM8 6.5v3M8 11.4v.1");
    pub const UP: Self = Self("M4 10l4-4 4 4");
    pub const DOWN: Self = Self("M4 6l4 4 4-4");
    pub const LEFT: Self = Self("M10 4L6 8l4 4");
    pub const RIGHT: Self = Self("M6 4l4 4-4 4");
    pub const MORE: Self = Self("M3.2 8h.6M7.7 8h.6M12.2 8h.6");
    pub const MATCH_CASE: Self = Self("M1.5 12l3-8 3 8M2.6 9.3h3.8M14 7v5M14 9.5a2.2 2.5 0 1 0 0 .1");
    pub const WHOLE_WORD: Self =
        Self("M7 5.5v4M7 7.5a1.8 2 0 1 0 0 .1M9.3 3v6.5M9.3 7.5a1.8 2 0 1 1 0 .1M1.5 11v1.8h13V11");
    pub const REGEX: Self = Self("M10.5 2.5v7M7.5 4.25l6 3.5M13.5 4.25l-6 3.5M3 11.5h1.2v1.2H3z");
    pub const FILTER: Self = Self("M2 3h12L9.5 8.5V13l-3-1.5v-3z");
    pub const RESET: Self = Self("M2.75 8a5.25 5.25 0 1 0 1.8-3.95L2.5 6M2.5 2.75V6h3.25");
    pub const COPY: Self = Self("M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3");
    pub const UNDO: Self = Self("M5.5 3L2.5 6l3 3M2.5 6h7a3.75 3.75 0 0 1 0 7.5H6");
    pub const FIT: Self = Self("M2 3.5v9M14 3.5v9M4.5 8h7M6.3 6l-2 2 2 2M9.7 6l2 2-2 2");
    pub const TARGET: Self =
        Self("M8 3.75a4.25 4.25 0 1 0 0 8.5 4.25 4.25 0 0 0 0-8.5zM8 1.5V6M8 10v4.5M1.5 8H6M10 8h4.5");
    pub const FULL_SCREEN: Self = Self("M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10");
    pub const CHIP: Self =
        Self("M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5");
    pub const FLAG: Self = Self("M3.5 14V2.5h9l-2 3 2 3h-9");
    pub const FLOW: Self = Self("M2 4h2c4 0 2 7.5 6 7.5h3.5M11.5 9l2.5 2.5-2.5 2.5");
    pub const CLOCK: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.75V8l2.25 1.5");
    pub const SLIDERS: Self = Self("M2.5 5h4M9.5 5h4M9.5 3v4M2.5 11h3M8.5 11h5M5.5 9v4");
    pub const BRACES: Self = Self(
        "M6 3H5.5Q4.5 3 4.5 4.5V6.5L3 8l1.5 1.5v2Q4.5 13 5.5 13H6M10 3h.5q1 0 1 1.5v2L13 8l-1.5 1.5v2q0 1.5-1 1.5H10",
    );
    pub const LIST: Self = Self("M6 4h7.5M6 8h7.5M6 12h7.5M2.5 4H3M2.5 8H3M2.5 12H3");
    pub const PIN: Self = Self("M5.5 2.5h5M6.25 2.5v4L4 9.5h8L9.75 6.5v-4M8 9.5V14");
    pub const FOLD: Self = Self("M5 3l3 3 3-3M5 13l3-3 3 3");
    pub const UNFOLD: Self = Self("M5 6l3-3 3 3M5 10l3 3 3-3");
    pub const PLAY: Self = Self("M5 3.25v9.5L12.5 8z");
    pub const PAUSE: Self = Self("M5.5 3.5v9M10.5 3.5v9");
    pub const FLAME: Self = Self(
        "M8 1.75c.5 3 4.5 4.5 4.5 8a4.5 4.5 0 0 1-9 0c0-1.4.6-2.5 1.5-3.4.3 1 .8 1.5 1.4 1.7C6 5.6 6.7 3.2 8 1.75z",
    );
    pub const MESH: Self = Self("M2 2h4v4H2zM10 2h4v4h-4zM2 10h4v4H2zM10 10h4v4h-4zM6 4h4M6 12h4M4 6v4M12 6v4");
    pub const SWAP: Self = Self("M2.5 5h11M11 2.5L13.5 5 11 7.5M13.5 11h-11M5 8.5L2.5 11 5 13.5");
    pub const TIMELINE: Self = Self("M2 3.5h12M2 6.5h5M9.5 6.5H14M3.5 9.5H6M9.5 9.5h3M10.5 12.5H12");
}

impl From<Icon> for View {
    fn from(icon: Icon) -> Self {
        let path = tags::path().attr("d", icon.0);
        tags::svg().attr("class", "icon").attr("viewBox", "0 0 16 16").attr("aria-hidden", "true").children(path).into()
    }
}
