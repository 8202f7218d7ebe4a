//! The colours of what is drawn.

use tracedrop_protocol::paint::Paint;

use crate::Color;

/// (light, dark). They differ in lightness and along blue to yellow, which every common kind of colour vision sees.
const FILLS: [(u32, u32); 12] = [
    (0x8db7e8, 0x3b68a0),
    (0xf2a98c, 0xa3593f),
    (0x82cfb7, 0x2a7c68),
    (0xecdb90, 0x857530),
    (0xb8aeea, 0x6357a5),
    (0xa8dcf3, 0x337c98),
    (0xf5bccb, 0x9a5470),
    (0xc6d682, 0x63742f),
    (0xf4c585, 0x9c6a2b),
    (0xdcbf9f, 0x82654b),
    (0xd9aad8, 0x854e86),
    (0xafdcb0, 0x437a4c),
];

/// (light, dark), after Okabe and Ito's palette.
const SERIES: [(u32, u32); 8] = [
    (0x1f6fc5, 0x62a5f0),
    (0xdb8b00, 0xf0b13e),
    (0x009670, 0x3cc6a0),
    (0xc4609c, 0xe08fc0),
    (0x3fa9e0, 0x9ad6f7),
    (0xd0520a, 0xf58148),
    (0x6f56c0, 0xa997ee),
    (0x7a7f28, 0xc9cd62),
];

/// The page's CSS variables of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Theme {
    pub is_dark: bool,
    pub background: Color,
    /// Bars and headers: a step away from the background.
    pub panel: Color,
    /// Grid lines: fainter than a border.
    pub grid: Color,
    pub border: Color,
    pub text: Color,
    pub muted: Color,
    pub accent: Color,
    /// Search hits.
    pub highlight: Color,
    pub danger: Color,
}

impl Theme {
    /// The light theme of www/css/base.css, for pictures that are drawn outside a browser.
    pub const LIGHT: Self = Self {
        is_dark: false,
        background: Color::hex(0xffffff),
        panel: Color::hex(0xf6f7f9),
        grid: Color::hex(0xeceef2),
        border: Color::hex(0xd9dde4),
        text: Color::hex(0x1c222b),
        muted: Color::hex(0x58616f),
        accent: Color::hex(0x1d56d8),
        highlight: Color::hex(0xa21caf),
        danger: Color::hex(0xc22f2f),
    };

    /// The fill of a slice or frame, the same for a name in every view and session.
    pub fn name_color(&self, name: &str) -> Color {
        self.paint(Paint::of_text(name))
    }

    pub fn paint(&self, paint: Paint) -> Color {
        match paint.rgb() {
            // Most threads sleep most of the time, which has to recede in both themes.
            Some(_) if Some(paint) == Paint::reserved("thread_state_sleeping") => self.grid.mix(self.border, 0.35),
            // Toned down to sit among the other fills, and so that white and black show in both themes.
            Some(rgb) => Color::hex(rgb).mix(self.border, 0.3),
            None if paint == Paint::NEUTRAL => self.muted.mix(self.background, 0.62),
            None => self.fill(paint.0.into()),
        }
    }

    /// One of the fills that carry a label; the index wraps.
    pub fn fill(&self, index: usize) -> Color {
        self.pick(FILLS[index % FILLS.len()])
    }

    /// A strong colour for a line or mark; the index wraps.
    pub fn series(&self, index: usize) -> Color {
        self.pick(SERIES[index % SERIES.len()])
    }

    fn pick(&self, (light, dark): (u32, u32)) -> Color {
        Color::hex(if self.is_dark { dark } else { light })
    }
}
