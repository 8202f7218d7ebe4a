//! Reads values from a packet's bits, for both versions of CTF (CTF2-SPEC-2.0, section 6).

use super::layout::{Form, Length, Node, Number};
use super::schema::{Encoding, NumberKind, Role};

/// An event's arrays are kept only until it has so many values.
const MOST_VALUES: usize = 4096;

/// A structure or an array is followed by what it holds, and then by [`Value::End`].
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// The bits of any number. They are extended by the sign if it has one.
    Number(u64),
    /// Of a text or a blob.
    Bytes(&'a [u8]),
    /// An optional field that is not there, or a number of more than 64 bits.
    Absent,
    Start,
    /// Items of an array are left out here.
    Omitted,
    End,
}

pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// In bits from the packet's start.
    pub position: u64,
    /// Of the structure that was read last.
    pub values: Vec<(&'a Node, Value<'a>)>,
    /// In cycles. Most events hold only its low bits.
    pub clock: u64,
    roles: [Option<u64>; Role::COUNT],
    slots: &'a mut [i128],
    /// Types can be empty and repeated without end, so the work is bounded by the packet's size.
    steps_left: u64,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], slots: &'a mut [i128], clock: u64) -> Self {
        let steps_left = 32 * bytes.len() as u64 + 4096;
        Self { bytes, position: 0, values: Vec::new(), clock, roles: [None; Role::COUNT], slots, steps_left }
    }

    /// The latest field with this role.
    #[inline]
    pub fn role(&self, role: Role) -> Option<u64> {
        self.roles[role as usize]
    }

    /// `None` if the bits end too early or contradict the layout.
    #[inline]
    pub fn read(&mut self, scope: &'a Option<Node>) -> Option<()> {
        self.values.clear();
        scope.as_ref().map_or(Some(()), |node| self.field(node))
    }

    #[inline(always)]
    fn field(&mut self, node: &'a Node) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        self.position = (self.position + node.align - 1) & !(node.align - 1);
        // Most fields are numbers, which are spared a call.
        let value = match &node.form {
            Form::Number(number) => self.number(number)?,
            _ => return self.other_field(node),
        };
        self.values.push((node, value));
        Some(())
    }

    fn other_field(&mut self, node: &'a Node) -> Option<()> {
        let value = match &node.form {
            Form::Number(number) => self.number(number)?,
            Form::Blob(length) => Value::Bytes(self.take(self.length(*length)?)?),
            Form::Text(Some(length), encoding) => {
                let bytes = self.take(self.length(*length)?)?;
                Value::Bytes(&bytes[..terminator(bytes, *encoding).unwrap_or(bytes.len())])
            }
            Form::Text(None, encoding) => {
                let length = terminator(self.rest()?, *encoding)?;
                Value::Bytes(&self.take((length + encoding.unit) as u64)?[..length])
            }
            Form::Struct(members) => {
                self.values.push((node, Value::Start));
                members.iter().try_for_each(|member| self.field(member))?;
                Value::End
            }
            Form::Variant { selector, ranges, choices, is_optional } => {
                let selector = self.slots[*selector];
                let place = ranges.partition_point(|(values, _)| *values.start() <= selector).checked_sub(1);
                match place.map(|place| &ranges[place]).filter(|(values, _)| values.contains(&selector)) {
                    Some(&(_, choice)) => return self.field(&choices[choice]),
                    None => is_optional.then_some(Value::Absent)?,
                }
            }
            Form::Array(item, length) => {
                self.values.push((node, Value::Start));
                let mut is_cut = false;
                for _ in 0..self.length(*length)? {
                    let kept = self.values.len();
                    self.field(item)?;
                    if kept >= MOST_VALUES {
                        self.values.truncate(kept);
                        is_cut = true;
                    }
                }
                self.values.extend(is_cut.then_some((node, Value::Omitted)));
                Value::End
            }
        };
        self.values.push((node, value));
        Some(())
    }

    #[inline]
    fn length(&self, length: Length) -> Option<u64> {
        match length {
            Length::Fixed(count) => Some(count),
            Length::In(slot) => self.slots[slot].try_into().ok(),
        }
    }

    /// From the byte that the position is in.
    #[inline]
    fn rest(&self) -> Option<&'a [u8]> {
        self.bytes.get(usize::try_from(self.position / 8).ok()?..)
    }

    #[inline]
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        let bytes = self.rest()?.get(..usize::try_from(length).ok()?)?;
        self.position += 8 * length;
        Some(bytes)
    }

    #[inline(always)]
    fn number(&mut self, number: &Number) -> Option<Value<'a>> {
        let (mut bits, size) = match number.size {
            Some(size @ ..=64) => (self.fixed_bits(size, number.is_big_endian)?, size),
            Some(size) => {
                self.position = self.position.checked_add(size).filter(|&end| end <= 8 * self.bytes.len() as u64)?;
                return Some(Value::Absent);
            }
            None => self.variable_bits()?,
        };
        let unused = 64 - size;
        if number.is_reversed {
            bits = bits.reverse_bits() >> unused;
        }
        self.slots[number.slot] = if number.kind == NumberKind::Signed {
            bits = ((bits << unused).cast_signed() >> unused).cast_unsigned();
            bits.cast_signed().into()
        } else {
            bits.into()
        };
        if number.roles != 0 {
            self.note_roles(number.roles, bits, size);
        }
        Some(Value::Number(bits))
    }

    /// Little-endian fields fill each byte from its lowest bit, and big-endian ones from its highest.
    #[inline(always)]
    fn fixed_bits(&mut self, size: u64, is_big_endian: bool) -> Option<u64> {
        let (rest, skipped) = (self.rest()?, self.position % 8);
        self.position += size;
        let top = match rest.first_chunk().filter(|_| skipped + size <= 64) {
            Some(&word) if is_big_endian => u64::from_be_bytes(word) << skipped,
            Some(&word) => u64::from_le_bytes(word) << (64 - skipped - size),
            None => {
                let (mut wide, length) = ([0; 16], (skipped + size).div_ceil(8) as usize);
                wide[..length].copy_from_slice(rest.get(..length)?);
                let shifted = match is_big_endian {
                    true => u128::from_be_bytes(wide) << skipped,
                    false => u128::from_le_bytes(wide) << (128 - skipped - size),
                };
                (shifted >> 64) as u64
            }
        };
        Some(top >> (64 - size))
    }

    /// A LEB128 number, and how many bits it has.
    fn variable_bits(&mut self) -> Option<(u64, u64)> {
        let length = 1 + self.rest()?.iter().take(10).position(|byte| byte & 0x80 == 0)? as u64;
        let bits = self.take(length)?.iter().rfold(0, |bits: u64, byte| bits << 7 | u64::from(byte & 0x7f));
        Some((bits, (7 * length).min(64)))
    }

    #[inline]
    fn note_roles(&mut self, mut roles: u16, bits: u64, size: u64) {
        if roles & Role::Clock.bit() != 0 {
            // Low bits that are smaller than before have wrapped once.
            let mask = u64::MAX >> (64 - size);
            let carry = if bits < self.clock & mask { mask.wrapping_add(1) } else { 0 };
            self.clock = (self.clock & !mask | bits).wrapping_add(carry);
        }
        while roles != 0 {
            self.roles[roles.trailing_zeros() as usize] = Some(bits);
            roles &= roles - 1;
        }
    }
}

/// Where the first NUL character starts.
#[inline]
fn terminator(bytes: &[u8], Encoding { unit, .. }: Encoding) -> Option<usize> {
    match unit {
        1 => memchr::memchr(0, bytes),
        _ => bytes.chunks_exact(unit).position(|letter| letter.iter().all(|&byte| byte == 0)).map(|place| place * unit),
    }
}
