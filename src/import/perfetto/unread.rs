//! What a trace holds that is not read. The user is told of each kind, by its name in Perfetto's documentation.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tracedrop_model::{ProblemKind, Problems};

use super::names::{self, Names};

/// More than Perfetto has, so only a damaged file reaches it.
const MOST_KINDS: usize = 1000;
/// No field has this number.
const OTHER_KINDS: u32 = 0;

/// A message of which only some fields are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Packet,
    Tracepoint,
    Statistic,
    EventField,
}

impl Part {
    const ALL: [Self; 4] = [Self::Packet, Self::Tracepoint, Self::Statistic, Self::EventField];

    fn description(self) -> (ProblemKind, Names) {
        let (name, message, names) = match self {
            Self::Packet => ("unsupported_packet", "These packets are not shown:", names::PACKETS),
            Self::Tracepoint => ("unsupported_tracepoint", "These kernel events are not shown:", names::TRACEPOINTS),
            Self::Statistic => ("unsupported_statistic", "These polled figures are not shown:", names::STATISTICS),
            Self::EventField => {
                ("unsupported_argument", "Track events are shown without these fields:", names::EVENT_FIELDS)
            }
        };
        (ProblemKind { name, message }, names)
    }
}

struct Tally {
    count: u64,
    first_offset: u64,
}

/// By the number of the field.
#[derive(Default)]
pub struct Unread(FxHashMap<(Part, u32), Tally>);

impl Unread {
    pub fn add(&mut self, part: Part, number: u32, offset: u64) {
        let has_room = self.0.len() < MOST_KINDS || self.0.contains_key(&(part, number));
        let kind = (part, if has_room { number } else { OTHER_KINDS });
        self.0.entry(kind).or_insert(Tally { count: 0, first_offset: offset }).count += 1;
    }

    pub fn report(&self, problems: &mut Problems) {
        for part in Part::ALL {
            let of_part = self.0.iter().filter(|((its_part, _), _)| *its_part == part);
            let first_offset = of_part.clone().map(|(_, tally)| tally.first_offset).min();
            let mut kinds: Vec<_> = of_part.map(|(&(_, number), tally)| (Reverse(tally.count), number)).collect();
            kinds.sort_unstable();
            let (problem, names) = part.description();
            let list = kinds.iter().map(|&(Reverse(count), number)| match names.get(number.into()) {
                Some(name) => format!("{name} ({count})"),
                None if number == OTHER_KINDS => format!("others ({count})"),
                None => format!("field {number} ({count})"),
            });
            let total = kinds.iter().map(|(Reverse(count), _)| count).sum();
            if total > 0 {
                problems.add_many(problem, total, first_offset, || list.collect::<Vec<_>>().join(", ") + ".");
            }
        }
    }
}
