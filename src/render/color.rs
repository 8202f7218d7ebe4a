//! Colours in sRGB.

use std::fmt;

/// Red, green, blue and straight alpha. It displays as CSS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Color(pub [u8; 4]);

impl Color {
    pub const CLEAR: Self = Self([0; 4]);

    /// From `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        Self((rgb << 8 | 0xff).to_be_bytes())
    }

    /// Reads `#rrggbb`.
    pub fn parse(css: &str) -> Option<Self> {
        let digits = css.trim().strip_prefix('#').filter(|digits| digits.len() == 6)?;
        u32::from_str_radix(digits, 16).ok().map(Self::hex)
    }

    pub fn with_alpha(mut self, alpha: f64) -> Self {
        self.0[3] = (alpha * 255.0).round() as u8;
        self
    }

    /// The colour that lies `amount`, from 0 to 1, of the way to `other`.
    pub fn mix(self, other: Self, amount: f64) -> Self {
        Self(std::array::from_fn(|channel| {
            (f64::from(self.0[channel]) * (1.0 - amount) + f64::from(other.0[channel]) * amount).round() as u8
        }))
    }

    /// Near black or white, whichever reads better on this colour.
    pub fn ink(self) -> Self {
        let [red, green, blue, _] = self.0.map(u32::from);
        Self::hex(if 299 * red + 587 * green + 114 * blue > 140_000 { 0x161a20 } else { 0xf7f8fa })
    }
}

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match u32::from_be_bytes(self.0) {
            rgba if self.0[3] == 0xff => write!(formatter, "#{:06x}", rgba >> 8),
            rgba => write!(formatter, "#{rgba:08x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn css_in_and_out() {
        let color = Color::parse(" #0a80ff").unwrap();
        assert_eq!([color.to_string(), color.with_alpha(0.5).to_string()], ["#0a80ff", "#0a80ff80"]);
        assert_eq!(color.mix(Color::hex(0), 0.5), Color::hex(0x054080));
        assert_eq!(Color::parse("#fff"), None);
    }
}
