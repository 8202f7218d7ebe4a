//! Tasks as CSV, which Akita wrote from version 3 to 4.1, and as JSON, which it wrote before.

use std::borrow::Cow;

use tracedrop_base::Role;
use tracedrop_json::{Kind, Value};
use tracedrop_model::{ProblemKind, Problems};

use super::importer::{Importer, Mark, Task};
use crate::decoder::Decoder;
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::json_list;
use crate::lines::{self, Line, Lines};
use crate::window::Window;

pub const CSV_FORMAT: Format = Format {
    name: "akita-csv",
    may_hide_commands: false,
    recognises: |head| lines::split(head, 0).take(MOST_LINES_ABOVE).any(|line| Csv::from_header(line.text).is_some()),
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder, read_csv))),
};

pub const JSON_FORMAT: Format = Format {
    name: "akita-json",
    may_hide_commands: false,
    recognises: |head| {
        json_list::first_object(head)
            .is_some_and(|task| ["kind", "what", "start_time"].iter().all(|key| task.get(key).is_some()))
    },
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder, read_json))),
};

const MOST_LINES_ABOVE: usize = 10;

const SHORT_ROW: ProblemKind =
    ProblemKind { name: "short_row", message: "A row has too few columns, or is cut off. It was skipped." };

async fn read(input: Input, decoder: &mut Decoder<'_>, decode: impl AsyncFn(Window<'_>, &mut Importer)) {
    let mut importer = Importer::default();
    decode(Window::over_text(input.stream(decoder.job), decoder.job).await, &mut importer).await;
    let file = decoder.list(input.source(Role::Events));
    super::finish(importer, file, decoder).await;
}

async fn read_json(window: Window<'_>, importer: &mut Importer) {
    let mut damage = Problems::default();
    // The list is closed only at a clean exit, so an open one is no damage.
    json_list::read_objects(window, &mut damage, |task, offset| {
        let [mut id, mut parent, mut kind, mut what, mut location, mut start, mut end, mut steps] =
            [Value::new(b""); 8];
        for (key, value) in task.raw_members() {
            *match key {
                b"id" => &mut id,
                b"parent_id" => &mut parent,
                b"kind" => &mut kind,
                b"what" => &mut what,
                b"where" | b"location" => &mut location,
                b"start_time" => &mut start,
                b"end_time" => &mut end,
                b"steps" => &mut steps,
                _ => continue,
            } = value;
        }
        let given = |value: Value| value.kind() != Kind::Null;
        let seconds = |value: Value| value.real().unwrap_or(f64::NAN);
        let [id, parent, kind, what, location] =
            &[id, parent, kind, what, location].map(|value| if given(value) { value.text() } else { "".into() });
        let (start, end) = (seconds(start), given(end).then(|| seconds(end)));
        importer.add(&Task { id, parent, kind, what, location, start, end }, Some(offset));
        for step in steps.items() {
            let (name, time) =
                (step.get("what").map(Value::text).unwrap_or_default(), step.get("time").map_or(f64::NAN, seconds));
            importer.mark(&Mark { category: "step", task: id, name: &name, detail: "", time });
        }
    })
    .await;
    importer.problems().append(damage);
}

async fn read_csv(window: Window<'_>, importer: &mut Importer) {
    let mut lines = Lines::new(window);
    let mut csv = None;
    while let Some(batch) = lines.next_batch().await {
        for line in batch {
            match &mut csv {
                None => csv = Csv::from_header(line.text),
                Some(csv) => csv.read_row(line, importer),
            }
        }
    }
    lines.finish(importer.problems());
}

struct Csv {
    splitter: Splitter,
    /// The places of [`Self::COLUMNS`] in a row.
    places: [usize; 7],
    width: usize,
}

impl Csv {
    const COLUMNS: [&str; 7] = ["id", "parentid", "kind", "what", "where", "start", "end"];

    fn from_header(line: &[u8]) -> Option<Self> {
        let delimiter = line.iter().find(|byte| b",;\t|".contains(byte)).filter(|_| line.len() < 1000)?;
        // Every file's first lines are tried, and a splitter is slow to make.
        memchr::memmem::find(&line.to_ascii_lowercase(), b"kind")?;
        let mut splitter = Splitter::new(*delimiter);
        // A table exported from one of Akita's databases has these columns under other names.
        let spelled = |name: &str| {
            name.to_lowercase()
                .replace(['_', ' '], "")
                .replace("time", "")
                .replace("task", "")
                .replace("location", "where")
        };
        let names: Vec<_> = splitter.split(line).map(|name| spelled(&name)).collect();
        let places = Self::COLUMNS.iter().map(|column| names.iter().position(|name| name == column));
        Some(Self { places: places.collect::<Option<Vec<_>>>()?.try_into().ok()?, width: names.len(), splitter })
    }

    fn read_row(&mut self, line: Line, importer: &mut Importer) {
        let mut fields: Vec<_> = self.splitter.split(line.text).collect();
        if fields.iter().all(|field| field.is_empty()) {
            return;
        }
        while fields.len() > self.width && fields.pop_if(|field| field.is_empty()).is_some() {}
        // Akita quotes nothing, and what a task does may have commas in it.
        let what = self.places[3];
        if let Some(extra @ 1..) = fields.len().checked_sub(self.width) {
            let joined = fields.drain(what..=what + extra).collect::<Vec<_>>().join(", ");
            fields.insert(what, joined.into());
        }
        let Some(last) = self.places.iter().max().and_then(|&last| fields.get(last)) else {
            return importer.problems().add(SHORT_ROW, line.offset);
        };
        let [id, parent, kind, what, location, start, end] = self.places.map(|place| &*fields[place]);
        // A spreadsheet may have saved it with decimal commas.
        let seconds = |text: &str| text.parse().or_else(|_| text.replace(',', ".").parse()).unwrap_or(f64::NAN);
        // Without its exponent a time would be millions of frames late.
        if line.is_unterminated && start.contains("e-") && !(..1.0).contains(&seconds(last)) {
            return importer.problems().add(SHORT_ROW, line.offset);
        }
        let (start, end) = (seconds(start), (!end.is_empty()).then(|| seconds(end)));
        importer.add(&Task { id, parent, kind, what, location, start, end }, Some(line.offset));
    }
}

struct Splitter {
    reader: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        Self { reader: csv_core::ReaderBuilder::new().delimiter(delimiter).build(), text: Vec::new(), ends: Vec::new() }
    }

    /// The fields of one line, trimmed.
    fn split(&mut self, line: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
        self.text.resize(self.text.len().max(line.len() + 1), 0);
        self.ends.resize(self.text.len().min(1 << 12), 0);
        self.reader.reset();
        let (_, _, written, mut count) = self.reader.read_record(line, &mut self.text, &mut self.ends);
        count += self.reader.read_record(&[], &mut self.text[written..], &mut self.ends[count..]).3;
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends[..count]).map(|(start, &end)| match String::from_utf8_lossy(&self.text[start..end]) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        })
    }
}
