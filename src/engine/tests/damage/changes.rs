//! Seeded damage, of the kinds that find faults in parsers and in the arithmetic behind them.

use proptest::prelude::*;
use proptest::sample::{Index, select};

const EXTREME_NUMBERS: &[&str] = &[
    "0",
    "-1",
    "65535",
    "2147483647",
    "4294967295",
    "4400000000",
    "4400000000000",
    "4400000000000000",
    "-4400000000000000",
    "4400000000000000000",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "1e-308",
    "NaN",
];

#[derive(Clone, Debug)]
pub enum Change {
    /// So many bytes get this value.
    Fill(usize, u8),
    /// The next number that is written in digits is replaced.
    Number(&'static str),
    Remove(usize),
    Repeat(usize),
    /// So many bytes are overwritten with those of another place.
    Copy(usize, Index),
}

#[derive(Clone, Debug)]
pub struct Damage(Vec<(Index, u8, Change)>);

pub fn damage() -> impl Strategy<Value = Damage> {
    let change = prop_oneof![
        3 => any::<u8>().prop_map(|byte| Change::Fill(1, byte)),
        3 => (select(&[1, 2, 4, 7, 8][..]), select(&[0, 0x3f, 0x7f, 0x80, 0xff][..]))
            .prop_map(|(length, byte)| Change::Fill(length, byte)),
        6 => select(EXTREME_NUMBERS).prop_map(Change::Number),
        1 => (1..200_usize).prop_map(Change::Remove),
        1 => (1..200_usize).prop_map(Change::Repeat),
        1 => (1..16_usize, any::<Index>()).prop_map(|(length, from)| Change::Copy(length, from)),
    ];
    prop::collection::vec((any::<Index>(), 0..6_u8, change), 1..12).prop_map(Damage)
}

impl Damage {
    pub fn applied_to(&self, content: &[u8]) -> Vec<u8> {
        // In a binary file, moving bytes only makes the reader stop early.
        let is_binary = content.contains(&0);
        let mut bytes = content.to_vec();
        for (place, region, change) in &self.0 {
            let Some(last) = bytes.len().checked_sub(1) else { break };
            // Headers and tables lie at both ends.
            let near = place.index(bytes.len().min(2000));
            let at = [near, last - near].get(usize::from(*region)).copied().unwrap_or(place.index(bytes.len()));
            let span = |length: usize| at..(at + length).min(last + 1);
            match *change {
                Change::Fill(length, byte) => bytes[span(length)].fill(byte),
                Change::Number(number) => {
                    let start = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                    let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                    bytes.splice(start..start + length, number.bytes().take(if is_binary { length } else { 99 }));
                }
                Change::Remove(_) | Change::Repeat(_) if is_binary => bytes[at] ^= 1,
                Change::Remove(length) => drop(bytes.drain(span(length))),
                Change::Repeat(length) => drop(bytes.splice(at..at, bytes[span(length)].to_vec())),
                Change::Copy(length, from) => {
                    bytes.copy_within(span(length), from.index(last + 2 - span(length).len()))
                }
            }
        }
        bytes
    }
}
