//! Ten levels of utilisation. They are finer at the low end, where most links are, and the last has no upper bound.

use crate::{Color, Theme};

/// Where each level starts, in percent.
const FLOORS: [f64; 10] = [0.0, 0.5, 2.0, 5.0, 10.0, 20.0, 35.0, 50.0, 70.0, 90.0];

/// (light, dark). Each stands out more from the background than the one before, with any colour vision.
const COLORS: [(u32, u32); 10] = [
    (0xd5dce6, 0x343d52),
    (0xdfd3a8, 0x464680),
    (0xedc468, 0x664b9c),
    (0xf3aa43, 0x8b4fa5),
    (0xf08a33, 0xb35499),
    (0xe6652f, 0xd85f80),
    (0xd24034, 0xf07863),
    (0xb02347, 0xfa9b50),
    (0x85145a, 0xfcc34f),
    (0x4d0d5c, 0xfff08a),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(usize);

impl Level {
    pub const COUNT: usize = FLOORS.len();

    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// `utilisation` is 1 for a full link, and may be more.
    pub fn of(utilisation: f64) -> Self {
        Self(FLOORS[1..].partition_point(|&floor| floor / 100.0 <= utilisation))
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn color(self, theme: &Theme) -> Color {
        let (light, dark) = COLORS[self.0];
        Color::hex(if theme.is_dark { dark } else { light })
    }

    pub fn name(self) -> String {
        match (FLOORS[self.0], FLOORS.get(self.0 + 1)) {
            (floor, None) => format!("≥ {floor}%"),
            (0.0, Some(next)) => format!("< {next}%"),
            (floor, Some(next)) => format!("{floor}–{next}%"),
        }
    }
}
