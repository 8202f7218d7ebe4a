//! The format that users keep, as docs/sharing.md gives it. It holds none of the program's own types or numbers.
//!
//! Every release must read what earlier ones wrote. An optional field can be added freely. Any other change needs a new
//! version and a migration, as in [`super::format_1`].

use std::collections::BTreeMap;
use std::num::ParseIntError;

use js_sys::{JSON, Reflect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracedrop_base::Failure;
use tracedrop_base::saved::{VERSION, check_version};
use wasm_bindgen::JsValue;

use crate::state::SavedControls;

/// The names of the two curves that are made from a slice.
pub const DURATIONS: &str = "durations";
pub const GAPS: &str = "gaps";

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
        /// Those that the view is of. Everywhere else, a run is its key.
        runs: Vec<Run>,
        /// In an address, all that were in use, so that the page can ask for them after a reload.
        files: Vec<File>,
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
        notes: Vec<Note>,
        /// In the editor.
        query: String,
        /// That were run, the latest first.
        queries: Vec<String>,
        settings: BTreeMap<String, String>,
        clocks: Vec<Clock>,
        controls: Option<SavedControls>,
    }

    struct Run {
        key: String,
        /// Its title if it had no namesakes.
        name: String,
        /// The path of its first file.
        file: String,
        baseline: bool,
    }

    struct File {
        name: String,
        bytes: u64,
        baseline: bool,
        /// No run with a key came from it, as with a binary.
        extra: bool,
        /// The path of the saved page that it came in, if it did.
        page: Option<String>,
        /// Files that were opened together have the same number, and later ones a higher.
        batch: u32,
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

    /// A counter, a table of a file, one of a domain's curves of a run, or the durations or gaps of slices.
    struct Curve {
        slice: Option<Slice>,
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
        /// The other runs that were open when a time, and no event of one run, was marked.
        only_with: Vec<String>,
    }

    struct Note {
        /// Those that it was written about, ascending.
        runs: Vec<String>,
        text: String,
    }

    struct Clock {
        run: String,
        /// The time on the run's clock that is drawn at zero.
        zero: Nanoseconds,
        /// How much of that is the user's doing.
        moved_by: Nanoseconds,
        /// For a query's track, the recording that it moves with.
        follows: Option<String>,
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

/// A record as JavaScript has it, with the version of its format.
pub fn parse_versioned(json: &str) -> Result<(JsValue, u64), Failure> {
    let value = JSON::parse(json).unwrap_or_default();
    let version = Reflect::get(&value, &"version".into()).ok().and_then(|version| version.as_f64());
    let version = version.map(|version| version as u64);
    check_version(version).map(|()| (value, version.unwrap_or_default()))
}

pub fn from_value<Record: DeserializeOwned>(value: JsValue) -> Result<Record, Failure> {
    serde_wasm_bindgen::from_value(value).map_err(|_| Failure::new("it is damaged"))
}

/// One line, which is safe inside any HTML element.
pub fn to_json(record: &impl Serialize) -> String {
    let value = record.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).expect("its keys are strings");
    String::from(JSON::stringify(&value).expect("it has no cycles")).replace('<', "\\u003c")
}

impl Marker {
    pub fn runs(&self) -> impl Iterator<Item = &String> {
        [&self.time.run].into_iter().chain(&self.only_with)
    }
}

impl Tracks {
    /// Adds what `other` says of the runs that pass `is_wanted`.
    pub fn add(&mut self, other: Self, is_wanted: impl Fn(&str) -> bool) {
        let is_there = |place: &Place| is_wanted(&place.run);
        self.pinned.extend(other.pinned.into_iter().filter(is_there));
        self.hidden.extend(other.hidden.into_iter().filter(is_there));
        self.collapsed.extend(other.collapsed.into_iter().filter(is_there));
        self.moves.extend(other.moves.into_iter().filter(|step| is_there(&step.moved) || is_there(&step.to)));
        self.combined.extend(other.combined.into_iter().filter(|group| group.counters.iter().any(is_there)));
    }

    fn places(&mut self) -> impl Iterator<Item = &mut Place> {
        let moves = self.moves.iter_mut().flat_map(|step| [&mut step.moved, &mut step.to]);
        let combined = self.combined.iter_mut().flat_map(|group| &mut group.counters);
        self.pinned.iter_mut().chain(&mut self.hidden).chain(&mut self.collapsed).chain(moves).chain(combined)
    }
}

impl SavedView {
    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    pub fn without_annotations(self) -> Self {
        Self { markers: Vec::new(), notes: Vec::new(), ..self }
    }

    /// Where the user was, without what they made: going back undoes no work.
    pub fn place_only(self) -> Self {
        let Self { runs, tab, zoom, selection, selected_tracks, slice, curve, scroll, .. } = self;
        Self { runs, tab, zoom, selection, selected_tracks, slice, curve, scroll, ..Self::new() }
    }

    /// Every field that names a run, apart from the words of the controls.
    pub fn run_fields(&mut self) -> Vec<&mut String> {
        // All fields are named, so that a new one that names a run cannot be forgotten.
        let Self {
            runs,
            zoom,
            selection,
            selected_tracks,
            slice,
            curve,
            tracks,
            markers,
            notes,
            clocks,
            version: _,
            files: _,
            tab: _,
            scroll: _,
            display: _,
            search: _,
            query: _,
            queries: _,
            settings: _,
            controls: _,
        } = self;
        let mut fields: Vec<_> = runs.iter_mut().map(|run| &mut run.key).collect();
        let mut places: Vec<_> =
            selected_tracks.iter_mut().flatten().chain(tracks.iter_mut().flat_map(Tracks::places)).collect();
        let mut slices: Vec<_> = slice.iter_mut().collect();
        if let Some(Curve { slice, counter, run, .. }) = curve {
            slices.extend(slice);
            places.extend(counter);
            fields.extend(run);
        }
        fields.extend(slices.into_iter().flat_map(|slice| [&mut slice.track.run, &mut slice.time.run]));
        fields.extend(places.into_iter().map(|place| &mut place.run));
        fields.extend(zoom.iter_mut().chain(selection).map(|span| &mut span.run));
        fields.extend(markers.iter_mut().flat_map(|it| it.only_with.iter_mut().chain([&mut it.time.run])));
        fields.extend(notes.iter_mut().flat_map(|note| &mut note.runs));
        fields.extend(clocks.iter_mut().flat_map(|clock| clock.follows.iter_mut().chain([&mut clock.run])));
        fields
    }

    /// Gives runs other keys, as `renamed` maps them.
    pub fn rekey(&mut self, renamed: &BTreeMap<String, String>) {
        let rename = |word: &mut String| renamed.get(word).into_iter().for_each(|key| word.clone_from(key));
        self.run_fields().into_iter().for_each(rename);
        self.controls.iter_mut().flatten().flat_map(|(_, words)| words).for_each(rename);
    }
}
