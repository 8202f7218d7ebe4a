//! Markers, as slices of their thread. They are paired as in `deriveMarkersFromRawMarkerTable` of marker-data.ts.

use rustc_hash::FxHashMap;
use tracedrop_json::{Kind, Value};
use tracedrop_model::build::Edge;
use tracedrop_model::{ArgsId, Label, LabelId, StackId, StrId, ThreadIx};

use super::table::Table;
use super::{BAD_ROW, Context, Importer, time};

enum When {
    Instant(i64),
    Interval(i64, i64),
    Start(i64),
    End(i64),
}

impl When {
    fn of(phase: Value, start: Value, end: Value) -> Option<Self> {
        Some(match phase.index()? {
            0 => Self::Instant(time(start)?),
            1 => Self::Interval(time(start)?, time(end)?),
            2 => Self::Start(time(start)?),
            _ => Self::End(time(end)?),
        })
    }

    /// Before markers had a phase, their payload told.
    fn of_payload(ts: Value, payload: Value) -> Option<Self> {
        let payload = payload.object();
        let interval = time(payload.value("startTime")).zip(time(payload.value("endTime")));
        Some(match (payload.value("interval").bare(), interval) {
            (b"start", _) => Self::Start(time(ts)?),
            (b"end", _) => Self::End(time(ts)?),
            (_, Some((start, end))) if start != end => Self::Interval(start, end),
            _ => Self::Instant(time(ts)?),
        })
    }
}

/// What an end shares with its start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pair {
    Name(StrId),
    /// A network request is two markers with one id: until it was sent, and from then on.
    Request(Option<i64>),
}

/// For each type of payload, the keys whose values are indexes into the table of strings.
#[derive(Default)]
pub struct StringFields(FxHashMap<Vec<u8>, Vec<Vec<u8>>>);

impl StringFields {
    /// Takes `meta.markerSchema`, in which `fields` was called `data` before version 55 and still is in raw profiles.
    pub fn add(&mut self, schemas: Value) {
        self.0.insert(b"CompositorScreenshot".into(), vec![b"url".into()]);
        for schema in schemas.items().map(Value::object) {
            let fields = schema.get("fields").unwrap_or(schema.value("data")).items().map(Value::object);
            let keys = fields
                .filter(|field| {
                    matches!(field.value("format").bare(), b"unique-string" | b"flow-id" | b"terminating-flow-id")
                })
                .map(|field| field.value("key").bare().to_vec());
            self.0.entry(schema.value("name").bare().into()).or_default().extend(keys);
        }
    }

    /// `payload` with the strings in place of their indexes, if it has any.
    fn spelled_out(&self, kind: &[u8], payload: Value, strings: &[Value]) -> Option<Vec<u8>> {
        let keys = self.0.get(kind).filter(|keys| !keys.is_empty())?;
        let members = payload.raw_members().map(|(key, value)| {
            let is_index = value.kind() == Kind::Number && keys.iter().any(|known| known == key);
            let text = value.index().filter(|_| is_index).and_then(|index| strings.get(index));
            [b"\"", key, b"\":", text.unwrap_or(&value).raw()].concat()
        });
        Some([b"{", &members.collect::<Vec<_>>().join(&b',')[..], b"}"].concat())
    }
}

impl Importer<'_> {
    pub(super) async fn read_markers(
        &mut self,
        markers: &Table<'_>,
        context: &Context<'_>,
        stacks: &[Option<StackId>],
        thread: ThreadIx,
    ) {
        let has_phases = markers.has_column("phase");
        let mut columns =
            ["phase", "startTime", "endTime", "time", "category", "data"].map(|name| markers.padded(name));
        // Markers of different names overlap freely, so each name has a stack of its own.
        let mut open = FxHashMap::<Pair, Vec<(i64, LabelId, ArgsId)>>::default();
        for name in markers.column("name") {
            if self.job.pace.is_due(8) {
                self.job.pace.pause().await;
            }
            let [phase, start, end, ts, category, payload] =
                columns.each_mut().map(|column| column.next().unwrap_or(Value::NULL));
            let Some(when) = (if has_phases { When::of(phase, start, end) } else { When::of_payload(ts, payload) })
            else {
                self.builder.problems.add(BAD_ROW, None);
                continue;
            };
            let fields = payload.object();
            let kind = fields.value("type").bare();
            if let (When::Instant(ts) | When::Interval(ts, _), b"JS allocation" | b"Native allocation") = (&when, kind)
            {
                self.add_raw_allocation(*ts, &fields, stacks, thread);
                continue;
            }
            let track = self.builder.thread_track(thread);
            let run = &mut self.builder.run;
            let category = category.index().and_then(|category| context.categories.get(category));
            let category = category.map(|category| run.strings.intern(&category.text()));
            let name = run.strings.intern(&context.text(name));
            let label = run.labels.intern(Label { category, ..Label::named(name) });
            let args = match self.string_fields.spelled_out(kind, payload, &context.strings) {
                Some(payload) => run.args.add(&payload),
                None if payload.kind() == Kind::Object => run.args.add(payload.raw()),
                None => ArgsId::NONE,
            };
            let request = Pair::Request(fields.value("id").integer());
            let (when, pair) = match (when, kind, fields.value("status").bare()) {
                (When::Interval(start, _) | When::Instant(start), b"Network", b"STATUS_START") => {
                    (When::Start(start), request)
                }
                (When::Interval(_, end) | When::Instant(end), b"Network", _)
                    if open.get(&request).is_some_and(|starts| !starts.is_empty()) =>
                {
                    (When::End(end), request)
                }
                (when, ..) => (when, Pair::Name(name)),
            };
            match when {
                When::Instant(ts) => self.builder.instant(track, ts + self.delay, label, args),
                When::Interval(start, end) => {
                    self.builder.span(track, start + self.delay, Some((end - start).max(0)), label, args)
                }
                When::Start(ts) => open.entry(pair).or_default().push((ts, label, args)),
                When::End(end) => match open.get_mut(&pair).and_then(Vec::pop) {
                    Some((start, _, first_args)) => {
                        let args = run.args.merge(first_args, args);
                        self.builder.span(track, start + self.delay, Some((end - start).max(0)), label, args);
                    }
                    None => self.builder.edge(track, Edge::end(end + self.delay, label, args, 0).only_of_its_name()),
                },
            }
        }
        for (start, label, args) in open.into_values().flatten() {
            let track = self.builder.thread_track(thread);
            self.builder.span(track, start + self.delay, None, label, args);
        }
    }
}
