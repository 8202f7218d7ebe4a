//! Slices, counters and flows, read in place.

use tracedrop_analysis::tables::Kind::{Any, Duration, Integer, Real, Text};
use tracedrop_analysis::tables::Order::{Ascending, AscendingInPart, Id};
use tracedrop_analysis::tables::{Definition, Part, define, each_run};
use tracedrop_base::table::{Cell, Value};
use tracedrop_base::{SliceKind, TrackId};
use tracedrop_model::spans::{is_span_track, parent_of, self_time};
use tracedrop_model::{Label, Point, Slice, SliceIx, SliceTrack, Track, TrackData, TrackIx};
use tracedrop_trace::{Inputs, OpenRun, Trace};

use crate::arg::{json_value, slice_args};

pub fn tables() -> Vec<Definition> {
    [slice(), arguments(), counter(), flow()].map(|table| table.made_from(Inputs::EVENTS)).into()
}

struct TrackRows {
    run: OpenRun,
    ix: TrackIx,
    /// The number of labels in the runs before this.
    earlier_labels: usize,
    /// The track's own, which saves looking the track up for each cell.
    data: TrackData,
    id: TrackId,
    first_slice_id: u64,
    has_spans: bool,
}

impl TrackRows {
    fn of(trace: &Trace, rows: fn(&Track) -> usize) -> Vec<Part<Self>> {
        let tracks = trace.tracks().filter(|open| open.track.is_in_tables() && rows(open.track) > 0);
        let (mut run, mut earlier_labels, mut labels) = (None, 0, 0);
        let parts = tracks.map(|open| {
            if run.replace(open.run.id) != Some(open.run.id) {
                (earlier_labels, labels) = (labels, labels + open.run.labels.count());
            }
            let data = Self {
                run: open.run.clone(),
                ix: open.ix(),
                earlier_labels,
                data: open.track.data.clone(),
                id: open.id,
                first_slice_id: open.first_slice_id,
                has_spans: is_span_track(open.run, open.track),
            };
            Part { run: Some(open.run.id), rows: rows(open.track), data }
        });
        parts.collect()
    }

    #[inline]
    fn slices(&self) -> &SliceTrack {
        let TrackData::Slices(slices) = &self.data else { unreachable!("the part has slices") };
        slices
    }

    #[inline]
    fn slice(&self, row: usize) -> &Slice {
        &self.slices().slices[row]
    }

    #[inline]
    fn label(&self, row: usize) -> &Label {
        &self.run.labels[self.slice(row).label]
    }

    fn label_number(&self, row: usize) -> Cell<'_> {
        Cell::Integer((self.earlier_labels + self.slice(row).label.index()) as i64)
    }

    #[inline]
    fn if_finished(&self, row: usize, dur: i64) -> Value {
        (self.slice(row).kind() != SliceKind::Unfinished).then_some(dur).into()
    }

    #[inline]
    fn self_dur(&self, row: usize) -> i64 {
        if self.has_spans {
            self_time(&self.run, SliceIx { track: self.ix, index: row as u32 }, self.slice(row).time())
        } else {
            self.slices().self_durs()[row]
        }
    }

    fn point(&self, row: usize) -> Point {
        let TrackData::Counter(points) = &self.data else { unreachable!("the part has points") };
        points[row]
    }
}

fn slice() -> Definition {
    define("slice", "Spans of time and instants", |trace, _| Ok(TrackRows::of(trace, Track::slice_rows)))
        .ordered("id", Id, "The slice's id, for arg(id, 'a.b')", |track, row| {
            (track.first_slice_id + row as u64).into()
        })
        .ordered("ts", AscendingInPart, "Its start, in ns on the file's clock", |track, row| {
            track.slice(row).start.into()
        })
        .column("dur", Duration, "Its length in ns: 0 for an instant, NULL if it never ended", |track, row| {
            track.if_finished(row, track.slice(row).dur)
        })
        .column("self_dur", Duration, "The ns of it that no child covers", |track, row| {
            track.if_finished(row, track.self_dur(row))
        })
        .column("name", Text, "Its name", |track, row| track.run.strings[track.label(row).name].into())
        .marked(TrackRows::label_number)
        .column("category", Text, "Its category", |track, row| track.run.text(track.label(row).category).into())
        .marked(TrackRows::label_number)
        .ordered("track_id", Ascending, "Its track: track.id", |track, _| track.id.0.into())
        .column("depth", Integer, "The number of its ancestors on its track", |track, row| {
            track.slice(row).depth().into()
        })
        .column(
            "parent_id",
            Integer,
            "The innermost slice that contains it, or the parent that a span names: slice.id",
            |track, row| {
                let nested_in = track.slice(row).parent().map(|parent| track.first_slice_id + u64::from(parent));
                let elsewhere = || parent_of(&track.run, SliceIx { track: track.ix, index: row as u32 });
                nested_in.or_else(|| Some(track.run.slice_id(elsewhere()?))).into()
            },
        )
        .column("kind", Text, "span, instant or unfinished", |track, row| track.slice(row).kind().name().into())
        .finish()
}

fn arguments() -> Definition {
    let parts = |trace: &Trace, arguments: &[Value]| {
        let part = slice_args(trace, &arguments[0]).map(|(run, args)| {
            let members = args.value().members().map(|(key, value)| (key.into_owned(), json_value(value)));
            let data: Vec<_> = members.collect();
            Part { run: Some(run.id), rows: data.len(), data }
        });
        Ok(Vec::from_iter(part))
    };
    define("slice_args", "The top-level arguments of one slice", parts)
        .column("key", Text, "The argument's name", |members, row| members[row].0.as_str().into())
        .column("value", Any, "Its value, as arg() gives it", |members, row| members[row].1.borrowed())
        .finish()
        .taking(&["id"])
}

fn counter() -> Definition {
    let parts =
        |trace: &Trace, _: &[Value]| Ok(TrackRows::of(trace, |track| track.points().map_or(0, |all| all.len())));
    define("counter", "The values of counters; each holds until the next on its track", parts)
        .ordered("ts", AscendingInPart, "When it was taken, in ns on the file's clock", |track, row| {
            track.point(row).ts.into()
        })
        .ordered("track_id", Ascending, "Its track, which has the counter's name: track.id", |track, _| {
            track.id.0.into()
        })
        .column("value", Real, "The value, or NULL for a gap", |track, row| track.point(row).value.into())
        .finish()
}

fn flow() -> Definition {
    fn category(run: &OpenRun, row: usize) -> Cell<'_> {
        run.text(run.labels[run.flows[row].label].category).into()
    }
    define("flow", "Arrows between slices", |trace, _| Ok(each_run(trace, |run| run.flow_rows())))
        .column("slice_out", Integer, "Where it starts: slice.id", |run, row| run.slice_id(run.flows[row].from).into())
        .column("slice_in", Integer, "Where it ends: slice.id", |run, row| run.slice_id(run.flows[row].to).into())
        .column("name", Text, "Its name", |run, row| run.name_of(run.flows[row].label).into())
        .column("category", Text, "Its category", category)
        .finish()
}
