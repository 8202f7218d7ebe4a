//! Where a row of a query's result is on the timeline.

use tracedrop_base::table::Rows;
use tracedrop_base::{Failure, RunId, Shift, SliceRef, TimeRange, TrackId};
use tracedrop_protocol::sql::{LocateRow, Place};
use tracedrop_sql::QueryResult;
use tracedrop_trace::{OpenRun, Trace};

use crate::{Answer, Context};

/// The columns of a result that tell where its rows are.
pub struct Locator {
    slice: Option<usize>,
    pub ts: Option<usize>,
    pub dur: Option<usize>,
    track: Option<usize>,
    run: Option<usize>,
}

impl Locator {
    pub fn new(result: &QueryResult) -> Self {
        let slice_ids = [("slice", "id"), ("flow", "slice_in"), ("flow", "slice_out")];
        Self {
            slice: slice_ids.into_iter().find_map(|(table, column)| result.column_from(table, column)),
            ts: result.column_named("ts").or(result.column_from("slice", "ts")),
            dur: result.column_named("dur").or(result.column_from("slice", "dur")),
            track: result.column_from("slice", "track_id").or(result.column_from("counter", "track_id")),
            run: result.column_named("run_id"),
        }
    }

    pub fn can_locate(&self) -> bool {
        self.slice.is_some() || self.ts.is_some()
    }

    pub fn has_spans(&self) -> bool {
        self.ts.is_some() && self.dur.is_some()
    }

    fn slice(&self, trace: &Trace, result: &QueryResult, row: usize) -> Option<SliceRef> {
        trace.slice_by_id(integer(result, row, self.slice)?.try_into().ok()?)
    }

    /// A row's `ts` and `dur`, on the clock of its file.
    pub fn time(&self, result: &QueryResult, row: usize) -> Option<TimeRange> {
        let start = integer(result, row, self.ts)?;
        Some(TimeRange::new(start, start.saturating_add(integer(result, row, self.dur).unwrap_or(0).max(0))))
    }

    /// Where a row with this `time` lies on the shared axis, and the recording that it is of if that can be told.
    pub fn place(&self, trace: &Trace, result: &QueryResult, row: usize, time: TimeRange) -> Result<Located, Failure> {
        let id = |column| u32::try_from(integer(result, row, column)?).ok();
        let track = self.slice(trace, result, row).map(|slice| slice.track).or_else(|| id(self.track).map(TrackId));
        let named = track.and_then(|track| Some(trace.track(track)?.run)).or_else(|| trace.run(RunId(id(self.run)?)));
        let was_recording = |run: &&OpenRun| {
            !run.is_from_query && run.range.is_some_and(|all| time.start <= all.end && all.start <= time.end)
        };
        let located =
            |run: &OpenRun| Located { run: Some(run.id), range: run.range.unwrap_or_default(), shift: run.shift() };
        if let Some(run) = named.filter(was_recording) {
            return Ok(located(run));
        }
        let mut candidates = trace.runs().iter().filter(was_recording);
        let first = candidates.next().ok_or_else(|| outside(time))?;
        candidates.try_fold(located(first), |so_far, other| match other.shift() == so_far.shift {
            true => Ok(Located { run: None, range: so_far.range.union(located(other).range), ..so_far }),
            false => Err(Failure::new(format!(
                "A ts of {} may be of {} or of {}, which are shifted apart. Select run_id or the slice's id too.",
                time.start, first.name, other.name
            ))),
        })
    }
}

pub struct Located {
    /// `None` if several recordings last over the row's time, and it names none.
    pub run: Option<RunId>,
    /// Of that recording or those, on their own clock.
    pub range: TimeRange,
    pub shift: Shift,
}

fn integer(result: &QueryResult, row: usize, column: Option<usize>) -> Option<i64> {
    result.cell(row, column?).integer()
}

impl Answer for LocateRow {
    async fn answer(self, context: &Context) -> Result<Place, Failure> {
        let (result, row) = (context.engine.grids.held::<QueryResult>(self.table)?, self.row as usize);
        let locator = Locator::new(&result);
        if let Some(slice) = locator.slice(&context.trace, &result, row) {
            return Ok(Place::Slice(slice));
        }
        let time = locator.time(&result, row).ok_or_else(|| Failure::new("This row has no time."))?;
        Ok(Place::Time(locator.place(&context.trace, &result, row, time)?.shift.to_session(time)))
    }
}

pub fn outside(time: TimeRange) -> Failure {
    Failure::new(format!("A ts of {} is outside the trace. It has to be in ns on the file's own clock.", time.start))
}
