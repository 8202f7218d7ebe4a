//! The numbers and strings of a recording (RecordingInput.java and StringParser.java).

use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

pub enum Text<'a> {
    Own(Cow<'a, str>),
    /// A key in the constant pool of strings.
    Pooled(i64),
}

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    /// Seven bits in each byte, but all eight in a ninth.
    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= i64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        Some(value | i64::from(*self.0.split_off_first()?) << 56)
    }

    #[inline]
    pub fn skip_integers(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.integer().map(drop))
    }

    /// The number of things that follow, each of which takes at least a byte.
    pub fn count(&mut self) -> Option<usize> {
        usize::try_from(self.integer()?).ok().filter(|&count| count <= self.0.len())
    }

    pub fn text(&mut self) -> Option<Text<'a>> {
        Some(Text::Own(match self.0.split_off_first()? {
            0 | 1 => "".into(),
            2 => return self.integer().map(Text::Pooled),
            3 => String::from_utf8_lossy(self.count().and_then(|length| self.bytes(length))?),
            4 => {
                let units = (0..self.count()?).map(|_| self.integer().map(|unit| unit as u16));
                String::from_utf16_lossy(&units.collect::<Option<Vec<_>>>()?).into()
            }
            5 => self.count().and_then(|length| self.bytes(length))?.iter().map(|&byte| char::from(byte)).collect(),
            _ => return None,
        }))
    }

    /// The type and the fields of the next event. Its size comes first, and counts itself.
    #[inline]
    pub fn event(&mut self) -> Option<(i64, Self)> {
        let size = usize::try_from({ *self }.integer()?).ok()?;
        let mut event = Self(self.0.get(..size)?);
        let (_, kind) = (event.integer()?, event.integer()?);
        self.0 = &self.0[size..];
        Some((kind, event))
    }
}
