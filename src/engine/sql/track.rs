//! Makes a timeline track of a query's result. It is a run of its own, which SQL and statistics leave out.

use tracedrop_base::table::{Cell, Rows};
use tracedrop_base::{Failure, RunId, Shift, TimeRange, TrackKind};
use tracedrop_json::quote_into;
use tracedrop_model::build::{RunBuilder, TIME_LIMIT, TrackKey};
use tracedrop_model::{Label, Provenance};
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::sql::AddTrack;
use tracedrop_sql::QueryResult;
use tracedrop_trace::Trace;

use super::locate::{Locator, outside};
use crate::{Answer, Context};

impl Answer for AddTrack {
    async fn answer(self, context: &Context) -> Result<(Summary, RunId), Failure> {
        let Context { trace, pace, .. } = context;
        let result = context.engine.grids.held::<QueryResult>(self.table)?;
        let rows = context.engine.grids.row_numbers(self.table, &self.arrangement, pace).await?;
        let (locator, names) = (Locator::new(&result), result.column_named("name"));

        let mut builder = RunBuilder::default();
        (builder.run.name, builder.run.is_from_query) = (self.name.clone(), true);
        let track_name = builder.run.strings.intern(&self.name);
        let key = TrackKey { provenance: Provenance::Derived, ..TrackKey::new(TrackKind::Events, track_name, None) };
        let track = builder.track(key);
        // Rows may come from runs on several clocks. The track is kept on that of its first row.
        let mut own_shift = None;
        let has_clock = trace.runs().iter().any(|run| run.range.is_some() && !run.is_from_query);
        for (done, row) in rows.iter().map(|&row| row as usize).enumerate() {
            let Some(mut time) = locator.time(&result, row) else { continue };
            let (range, shift) = match locator.run(trace, &result, row, time) {
                Some(run) => (run.range.unwrap_or_default(), run.shift()),
                None if !has_clock => (TimeRange::ALL, Shift::NONE),
                None => return Err(outside(time)),
            };
            // Reaching beyond its run would move the start of the time axis.
            time = TimeRange::new(time.start.max(range.start), time.end.min(range.end));
            time = own_shift.get_or_insert(shift).to_own(shift.to_session(time));
            if time.start < -TIME_LIMIT || time.end > TIME_LIMIT {
                return Err(outside(time));
            }

            let name = names.map_or(track_name, |column| builder.run.strings.intern(&result.cell(row, column).text()));
            let label = builder.run.labels.intern(Label::named(name));
            let args = builder.run.args.add(row_as_json(&result, row).as_bytes());
            if time.duration() == 0 {
                builder.instant(track, time.start, label, args);
            } else {
                builder.span(track, time.start, Some(time.duration()), label, args);
            }
            if pace.is_due(16) {
                pace.set_done(done as u64, rows.len() as u64);
                pace.pause().await;
            }
        }
        let shift = own_shift.ok_or_else(|| Failure::new("None of the rows that are shown has a ts."))?;
        let (run, _) = builder.finish(pace).await;

        let mut id = RunId(0);
        let add = async |trace: &mut Trace| {
            id = trace.add_run(run);
            trace.line_up();
            if has_clock {
                trace.set_shift(id, shift);
            }
        };
        let summary = context.engine.change(add).await;
        Ok((summary, id))
    }
}

fn row_as_json(result: &QueryResult, row: usize) -> String {
    let mut json = String::new();
    for (column, info) in result.columns().iter().enumerate() {
        json.push(if column == 0 { '{' } else { ',' });
        quote_into(&mut json, &info.name);
        json.push(':');
        match result.cell(row, column) {
            Cell::Null => json += "null",
            number @ (Cell::Integer(_) | Cell::Real(_)) => json += &number.text(),
            other => quote_into(&mut json, &other.text()),
        }
    }
    json + "}"
}
