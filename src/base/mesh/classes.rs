//! What flits are told apart by, and the filter over that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The message types that Akita's tracer knows, in the order of its counts: name, group, and whether it carries data.
pub const TRACER_TYPES: [(&str, &str, bool); 12] = [
    ("*cache.FlushReq", "Others", false),
    ("*cache.FlushRsp", "Others", false),
    ("*mem.DataReadyRsp", "Read", true),
    ("*mem.ReadReq", "Read", false),
    ("*mem.WriteDoneRsp", "Write", false),
    ("*mem.WriteReq", "Write", true),
    ("*protocol.FlushReq", "Others", false),
    ("*protocol.LaunchKernelReq", "Others", false),
    ("*protocol.MapWGReq", "Others", false),
    ("*protocol.WGCompletionMsg", "Others", false),
    ("*vm.TranslationReq", "Translation", false),
    ("*vm.TranslationRsp", "Translation", true),
];

const GROUPS: [&str; 4] = ["Read", "Write", "Translation", "Others"];
const PAYLOADS: [&str; 2] = ["Data", "Command"];
pub const TRANSFERS: [&str; 4] = ["TX", "Relay", "RX", "Outside NoC"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Facet {
    Group,
    Payload,
    Type,
    Transfer,
    Hops,
    Channel,
}

impl Facet {
    pub const ALL: [Self; 6] = [Self::Group, Self::Payload, Self::Type, Self::Transfer, Self::Hops, Self::Channel];

    pub fn name(self) -> &'static str {
        match self {
            Self::Group => "Group",
            Self::Payload => "Data or command",
            Self::Type => "Type",
            Self::Transfer => "Transfer",
            Self::Hops => "Hop count",
            Self::Channel => "Channel",
        }
    }
}

/// A *class* is one combination of these, numbered as the counts of a link are in a `meshmetrics` file:
/// `((transfer × hop buckets + bucket) × types + type) × channels + channel`. A list that does not apply is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Classes {
    /// `None` where the trace does not name the type.
    pub types: Vec<Option<String>>,
    pub transfers: Vec<String>,
    pub hop_buckets: Vec<String>,
    pub channels: Vec<String>,
}

impl Classes {
    pub fn of_tracer() -> Self {
        Self { types: TRACER_TYPES.map(|(name, ..)| Some(name.to_owned())).into(), ..Self::default() }
    }

    /// For flits whose type was not recorded. The tracer's files have no place for those, so they take the first.
    pub fn of_tracer_without_types() -> Self {
        let mut classes = Self::of_tracer();
        classes.types[0] = None;
        classes
    }

    /// The lengths of the lists, from the one that changes fastest.
    fn radices(&self) -> [usize; 4] {
        [self.channels.len(), self.types.len(), self.hop_buckets.len(), self.transfers.len()].map(|len| len.max(1))
    }

    pub fn count(&self) -> usize {
        self.radices().iter().product()
    }

    /// The place of `class` among the [`Self::values`] of `facet`.
    pub fn value_of(&self, class: u32, facet: Facet) -> usize {
        let radices = self.radices();
        let digit = |place: usize| class as usize / radices[..place].iter().product::<usize>() % radices[place];
        let known = || TRACER_TYPES.iter().find(|(name, ..)| Some(*name) == self.types[digit(1)].as_deref());
        match facet {
            Facet::Channel => digit(0),
            Facet::Type => digit(1),
            Facet::Hops => digit(2),
            Facet::Transfer => digit(3),
            Facet::Payload => usize::from(!known().is_some_and(|&(.., is_data)| is_data)),
            Facet::Group => {
                let group = known().and_then(|(_, group, _)| GROUPS.iter().position(|name| name == group));
                group.unwrap_or(GROUPS.len() - 1)
            }
        }
    }

    /// Empty for a facet that the recording does not have.
    pub fn values(&self, facet: Facet) -> Vec<&str> {
        match facet {
            Facet::Group => GROUPS.into(),
            Facet::Payload => PAYLOADS.into(),
            Facet::Type => self.types.iter().map(|name| name.as_deref().unwrap_or("Unknown type")).collect(),
            Facet::Transfer => self.transfers.iter().map(String::as_str).collect(),
            Facet::Hops => self.hop_buckets.iter().map(String::as_str).collect(),
            Facet::Channel => self.channels.iter().map(String::as_str).collect(),
        }
    }

    /// For each class, whether it passes.
    pub fn passing(&self, filter: &Filter) -> Vec<bool> {
        let mut passing = vec![true; self.count()];
        for facet in Facet::ALL {
            let hidden: Vec<_> = self.values(facet).into_iter().map(|value| filter.hides(facet, value)).collect();
            for (class, passes) in (0..).zip(&mut passing).filter(|_| !hidden.is_empty()) {
                *passes &= !hidden[self.value_of(class, facet)];
            }
        }
        passing
    }
}

/// The values that are left out, by name, so that it means the same for any run and counting.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter(pub BTreeSet<(Facet, String)>);

impl Filter {
    pub fn hides(&self, facet: Facet, value: &str) -> bool {
        self.0.contains(&(facet, value.to_owned()))
    }

    pub fn show(&mut self, facet: Facet, value: &str, shown: bool) {
        let entry = (facet, value.to_owned());
        if shown {
            self.0.remove(&entry)
        } else {
            self.0.insert(entry)
        };
    }
}
