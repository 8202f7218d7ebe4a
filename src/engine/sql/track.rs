//! Makes timeline tracks of a query's result. Each is a run of its own, which SQL and statistics leave out.

use std::collections::BTreeMap;

use tracedrop_base::table::{Cell, Rows};
use tracedrop_base::{Failure, RunId, Shift, TimeRange, TrackKind};
use tracedrop_json::quote_into;
use tracedrop_model::build::{RunBuilder, TIME_LIMIT, TrackKey};
use tracedrop_model::{Label, Provenance, TrackIx};
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::sql::AddTrack;
use tracedrop_sql::QueryResult;
use tracedrop_trace::Trace;

use super::locate::{Located, Locator, outside};
use crate::{Answer, Context};

/// The track for the rows of one recording, or for those whose recording cannot be told.
struct QueryTrack {
    builder: RunBuilder,
    track: TrackIx,
    /// That of its first row. Only rows of no certain recording can have another.
    shift: Shift,
}

impl QueryTrack {
    fn new(query_name: &str, recording_name: Option<&str>, shift: Shift) -> Self {
        let mut builder = RunBuilder::default();
        builder.run.name = recording_name.map_or(query_name.to_owned(), |name| format!("{query_name} of {name}"));
        builder.run.is_from_query = true;
        let key = TrackKey::new(TrackKind::Events, builder.run.strings.intern(query_name), None);
        let track = builder.track(TrackKey { provenance: Provenance::Derived, ..key });
        Self { builder, track, shift }
    }

    /// `time` is on the clock that `shift` places.
    fn add(&mut self, name: &str, args_json: &str, time: TimeRange, shift: Shift) -> Result<(), Failure> {
        let (run, time) = (&mut self.builder.run, self.shift.to_own(shift.to_session(time)));
        if time.start < -TIME_LIMIT || time.end > TIME_LIMIT {
            return Err(outside(time));
        }
        let label = run.labels.intern(Label::named(run.strings.intern(name)));
        let args = run.args.add(args_json.as_bytes());
        if time.duration() == 0 {
            self.builder.instant(self.track, time.start, label, args);
        } else {
            self.builder.span(self.track, time.start, Some(time.duration()), label, args);
        }
        Ok(())
    }
}

impl Answer for AddTrack {
    async fn answer(self, context: &Context) -> Result<(Summary, RunId), Failure> {
        let Context { trace, pace, .. } = context;
        let result = context.engine.grids.held::<QueryResult>(self.table)?;
        let rows = context.engine.grids.row_numbers(self.table, &self.arrangement, pace).await?;
        let (locator, names) = (Locator::new(&result), result.column_named("name"));
        let recordings = trace.runs().iter().filter(|run| run.range.is_some() && !run.is_from_query).count();

        let mut tracks = BTreeMap::new();
        for (done, row) in rows.iter().map(|&row| row as usize).enumerate() {
            let Some(time) = locator.time(&result, row) else { continue };
            let Located { run, range, shift } = match recordings {
                0 => Located { run: None, range: TimeRange::ALL, shift: Shift::NONE },
                _ => locator.place(trace, &result, row, time)?,
            };
            let recording_name = || Some(&*trace.run(run.filter(|_| recordings > 1)?)?.name);
            let track = tracks.entry(run).or_insert_with(|| QueryTrack::new(&self.name, recording_name(), shift));
            // Reaching beyond its run would move the start of the time axis.
            let time = TimeRange::new(time.start.max(range.start), time.end.min(range.end));
            let name = names.map_or_else(|| self.name.clone(), |column| result.cell(row, column).text().into());
            track.add(&name, &row_as_json(&result, row), time, shift)?;
            if pace.is_due(16) {
                pace.set_done(done as u64, rows.len() as u64);
                pace.pause().await;
            }
        }
        let mut runs = Vec::new();
        for (leader, QueryTrack { builder, shift, .. }) in tracks {
            runs.push((builder.finish(pace).await.0, leader, shift));
        }
        if runs.is_empty() {
            return Err(Failure::new("None of the rows that are shown has a ts."));
        }

        let mut added = Vec::new();
        let add = async |trace: &mut Trace| {
            added.extend(runs.into_iter().map(|(run, leader, shift)| (trace.add_run(run), leader, shift)));
            trace.line_up();
            for &(id, leader, shift) in added.iter().filter(|_| recordings > 0) {
                match leader {
                    Some(leader) => trace.follow(id, leader),
                    None => trace.set_shift(id, shift),
                }
            }
        };
        let summary = context.engine.change(add).await;
        Ok((summary, added[0].0))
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
