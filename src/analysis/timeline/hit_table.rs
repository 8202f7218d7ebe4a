//! The hits of a search as a table, track by track.

use std::rc::Rc;

use tracedrop_base::SliceKind;
use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_trace::Trace;

use super::search::Hits;
use super::styles::display_name;

pub struct HitTable {
    trace: Rc<Trace>,
    hits: Rc<Hits>,
    columns: Vec<ColumnInfo>,
}

impl HitTable {
    pub fn new(trace: Rc<Trace>, hits: Rc<Hits>) -> Self {
        let columns = vec![
            ColumnInfo::hidden("track"),
            ColumnInfo::hidden("index"),
            ColumnInfo::new("Name", Unit::Plain, "The slice's name"),
            ColumnInfo::new("Start", Unit::Time, "From the start of the timeline"),
            ColumnInfo::new("Duration", Unit::Duration, "Wall time; empty for a slice that never ended").with_bar(),
            ColumnInfo::new("Category", Unit::Plain, "The slice's category, which a search looks in too"),
            ColumnInfo::new("Track", Unit::Plain, "The thread or other track that holds the slice"),
            ColumnInfo {
                hidden: trace.runs().len() < 2,
                ..ColumnInfo::new("Run", Unit::Plain, "The recording that holds it")
            },
        ];
        Self { trace, hits, columns }
    }
}

impl Rows for HitTable {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.hits.count()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let Some(hit) = self.hits.at_place(row) else { return Cell::Null };
        let Some((open, slice)) = self.trace.slice(hit) else { return Cell::Null };
        match column {
            0 => open.id.0.into(),
            1 => hit.index.into(),
            2 if open.run.labels[slice.label].detail.is_some() => display_name(open.run, slice.label).into(),
            2 => open.run.name_of(slice.label).into(),
            3 => open.run.shift().to_session(slice.start).into(),
            4 => (slice.kind() != SliceKind::Unfinished).then_some(slice.dur).into(),
            5 => open.run.text(open.run.labels[slice.label].category).into(),
            6 => open.run.track_name(open.track).into(),
            _ => open.run.name.as_str().into(),
        }
    }
}
