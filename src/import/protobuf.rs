//! Protobuf's wire format, read in place. A general decoder would allocate every message of a trace.

use std::borrow::Cow;

/// A field's value. Asking for the wrong type gives zero or nothing, as for a field that is absent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed(u64),
    Bytes(&'a [u8]),
}

impl<'a> Wire<'a> {
    #[inline]
    pub fn unsigned(self) -> u64 {
        match self {
            Self::Varint(value) | Self::Fixed(value) => value,
            Self::Bytes(_) => 0,
        }
    }

    #[inline]
    pub fn signed(self) -> i64 {
        self.unsigned() as i64
    }

    pub fn double(self) -> f64 {
        f64::from_bits(self.unsigned())
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            _ => &[],
        }
    }

    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }

    #[inline]
    pub fn fields(self) -> Fields<'a> {
        Fields::new(self.bytes())
    }

    /// Every value of a message's field `wanted`.
    #[inline]
    pub fn repeated(self, wanted: u32) -> impl Iterator<Item = Wire<'a>> + use<'a> {
        self.fields().filter(move |&(number, _)| number == wanted).map(|(_, value)| value)
    }

    /// The last value of each of a message's fields below `N`, by number.
    #[inline]
    pub fn by_number<const N: usize>(self) -> [Option<Wire<'a>>; N] {
        let mut values = [None; N];
        for (number, value) in self.fields() {
            if let Some(slot) = values.get_mut(number as usize) {
                *slot = Some(value);
            }
        }
        values
    }

    /// A repeated varint field's values here, whether it is packed or not.
    #[inline]
    pub fn varints(self) -> impl Iterator<Item = u64> + use<'a> {
        let (mut single, mut packed) =
            if let Self::Bytes(bytes) = self { (None, bytes) } else { (Some(self.unsigned()), &[][..]) };
        std::iter::from_fn(move || single.take().or_else(|| varint(&mut packed)))
    }

    /// The same for a repeated field of 64 fixed bits.
    pub fn fixed64s(self) -> impl Iterator<Item = u64> + use<'a> {
        let single = if let Self::Fixed(value) = self { Some(value) } else { None };
        single.into_iter().chain(self.bytes().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)))
    }
}

/// A field that may be absent, which protobuf reads as zero or empty.
#[inline]
pub fn or_default(value: Option<Wire>) -> Wire {
    value.unwrap_or(Wire::Varint(0))
}

#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    if let [byte @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Some((*byte).into());
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(10) {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Some(value);
        }
    }
    None
}

/// A message's fields as (number, value). It stops at the first that is cut off or malformed.
#[derive(Clone)]
pub struct Fields<'a> {
    rest: &'a [u8],
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(message: &'a [u8]) -> Self {
        Self { rest: message }
    }

    /// What has not been read. After the last field it is empty, unless the message is damaged.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (u32, Wire<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.rest;
        let tag = varint(&mut rest)?;
        let value = match tag & 7 {
            0 => Wire::Varint(varint(&mut rest)?),
            1 => Wire::Fixed(u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?)),
            2 => {
                let length = usize::try_from(varint(&mut rest)?).ok()?;
                Wire::Bytes(rest.split_off(..length)?)
            }
            5 => Wire::Fixed(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?).into()),
            _ => return None,
        };
        let number = u32::try_from(tag >> 3).ok().filter(|&number| number > 0)?;
        self.rest = rest;
        Some((number, value))
    }
}
