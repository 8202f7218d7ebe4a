//! The format that users keep, as docs/sharing.md gives it. It holds none of the program's own types or numbers.
//!
//! Every release must read what earlier ones wrote: add optional fields, and never rename one or change its meaning.

use std::collections::BTreeMap;
use std::num::ParseIntError;

use js_sys::{JSON, Reflect};
use serde::{Deserialize, Serialize};
use tracedrop_base::Failure;
use tracedrop_base::saved::{VERSION, check_version};

use crate::state::SavedControls;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares structs whose fields may all be left out, and are when they have their default.
macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $kind,)*
        }
    )*};
}

records! {
    struct SavedView {
        version: u64,
        /// Tells the files that an address's view is for from others of the same name.
        recording: Option<String>,
        tab: Option<String>,
        zoom: Option<Span>,
        selection: Option<Span>,
        selected_tracks: Option<Vec<Place>>,
        slice: Option<Slice>,
        curve: Option<Curve>,
        /// In pixels, of the tracks that are not pinned.
        scroll: u32,
        tracks: Option<Tracks>,
        display: Option<Display>,
        search: Option<Search>,
        markers: Vec<Marker>,
        notes: String,
        /// In the editor.
        query: String,
        /// That were run, the latest first.
        queries: Vec<String>,
        settings: BTreeMap<String, String>,
        clocks: Vec<Clock>,
        controls: Option<SavedControls>,
    }

    /// On the clock of a run's own file.
    struct Span {
        run: String,
        start: Nanoseconds,
        end: Nanoseconds,
    }

    /// A run, a process or a track, by titles. The second of the same title has ` #2` after it.
    struct Place {
        run: String,
        process: Option<String>,
        track: Option<String>,
    }

    struct Slice {
        track: Place,
        name: String,
        time: Span,
    }

    /// A counter, a table of a file, or one of a serving run's curves.
    struct Curve {
        counter: Option<Place>,
        schema: Option<String>,
        run: Option<String>,
        name: String,
    }

    struct Tracks {
        pinned: Vec<Place>,
        hidden: Vec<Place>,
        collapsed: Vec<Place>,
        filter: String,
        moves: Vec<Move>,
        combined: Vec<Combined>,
    }

    struct Move {
        moved: Place,
        to: Place,
    }

    struct Combined {
        counters: Vec<Place>,
        stacked: bool,
    }

    struct Display {
        color_by_category: bool,
        color_by_argument: Option<String>,
        /// `hide` or `keep`; otherwise they are dimmed.
        misses: String,
        search_arguments: bool,
        drag_freely: bool,
        all_flows: bool,
        flow_categories: Vec<String>,
    }

    struct Search {
        text: String,
        match_case: bool,
        whole_word: bool,
        regex: bool,
    }

    struct Marker {
        name: String,
        color: u16,
        time: Span,
    }

    struct Clock {
        run: String,
        /// The time on the run's clock that is drawn at zero.
        zero: Nanoseconds,
        /// How much of that is the user's doing.
        moved_by: Nanoseconds,
    }
}

/// Written as a string, since many readers of JSON round large numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Nanoseconds(pub i64);

impl TryFrom<String> for Nanoseconds {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, ParseIntError> {
        text.parse().map(|time: i64| Self(time.max(-i64::MAX)))
    }
}

impl From<Nanoseconds> for String {
    fn from(time: Nanoseconds) -> Self {
        time.0.to_string()
    }
}

impl SavedView {
    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    pub fn parse(json: &str) -> Result<Self, Failure> {
        let value = JSON::parse(json).unwrap_or_default();
        let version = Reflect::get(&value, &"version".into()).ok().and_then(|version| version.as_f64());
        check_version(version.map(|version| version as u64))?;
        serde_wasm_bindgen::from_value(value).map_err(|_| Failure::new("it is damaged"))
    }

    /// One line, which is safe inside any HTML element.
    pub fn to_json(&self) -> String {
        let value = self.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).expect("its keys are strings");
        String::from(JSON::stringify(&value).expect("it has no cycles")).replace('<', "\\u003c")
    }

    pub fn without_annotations(self) -> Self {
        Self { markers: Vec::new(), notes: String::new(), ..self }
    }

    /// Where the user was, without what they made: going back undoes no work.
    pub fn place_only(self) -> Self {
        let Self { tab, zoom, selection, selected_tracks, slice, curve, scroll, .. } = self;
        Self { tab, zoom, selection, selected_tracks, slice, curve, scroll, ..Self::new() }
    }
}
