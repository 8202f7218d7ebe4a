//! Markers, as slices of their thread.

use tracedrop_json::{Kind, Value};
use tracedrop_model::build::Edge;
use tracedrop_model::{ArgsId, Label, ThreadIx};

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
        Some(
            match (
                payload.value("interval").bare(),
                time(payload.value("startTime")).zip(time(payload.value("endTime"))),
            ) {
                (b"start", _) => Self::Start(time(ts)?),
                (b"end", _) => Self::End(time(ts)?),
                (_, Some((start, end))) => Self::Interval(start, end),
                _ => Self::Instant(time(ts)?),
            },
        )
    }
}

impl Importer<'_> {
    pub(super) async fn read_markers(&mut self, markers: &Table<'_>, context: &Context<'_>, thread: ThreadIx) {
        let has_phases = markers.has_column("phase");
        let mut columns =
            ["phase", "startTime", "endTime", "time", "category", "data"].map(|name| markers.padded(name));
        for name in markers.column("name") {
            let [phase, start, end, ts, category, payload] =
                columns.each_mut().map(|column| column.next().unwrap_or(Value::NULL));
            let Some(when) = (if has_phases { When::of(phase, start, end) } else { When::of_payload(ts, payload) })
            else {
                self.builder.problems.add(BAD_ROW, None);
                continue;
            };
            let track = self.builder.thread_track(thread);
            let run = &mut self.builder.run;
            let category = category.index().and_then(|category| context.categories.get(category));
            let category = category.map(|category| run.strings.intern(&category.text()));
            let label = run.labels.intern(Label { category, ..Label::named(run.strings.intern(&context.text(name))) });
            let args = if payload.kind() == Kind::Object { run.args.add(payload.raw()) } else { ArgsId::NONE };
            match when {
                When::Instant(ts) => self.builder.instant(track, ts + self.delay, label, args),
                When::Interval(start, end) => {
                    self.builder.span(track, start + self.delay, Some((end - start).max(0)), label, args)
                }
                When::Start(ts) => self.builder.edge(track, Edge::begin(ts + self.delay, label, args, 0)),
                When::End(ts) => {
                    self.builder.edge(track, Edge::end(ts + self.delay, label, args, 0).only_of_its_name())
                }
            }
            if self.job.pace.is_due(8) {
                self.job.pace.pause().await;
            }
        }
    }
}
