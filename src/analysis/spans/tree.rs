//! One trace as the rows of a waterfall.

use std::cmp::Reverse;

use tracedrop_protocol::spans::{SpanRow, SpanTree};

use super::{Traces, Tree, trace_id};

/// More would make the page slow, and nobody reads them all. The timeline and SQL have every span.
const MOST_ROWS: usize = 1000;

impl Traces {
    pub(super) fn describe(&self, tree: &Tree) -> SpanTree {
        let spans = self.spans_of(tree);
        let parent = |index: usize| spans[index].parent.map(|parent| (parent - tree.spans.start) as usize);
        let mut by_weight: Vec<_> = (0..spans.len()).collect();
        by_weight.sort_unstable_by_key(|&index| Reverse((spans[index].is_error, spans[index].time.duration())));
        let (mut is_shown, mut shown) = (vec![false; spans.len()], Vec::new());
        for index in by_weight {
            let mut next = Some(index).filter(|_| shown.len() < MOST_ROWS);
            while let Some(index) = next.filter(|&index| !is_shown[index]) {
                is_shown[index] = true;
                shown.push((parent(index), spans[index].time.start, index));
                next = parent(index);
            }
        }

        shown.sort_unstable();
        let children = |of: Option<usize>| {
            let own = &shown[shown.partition_point(|child| child.0 < of)..shown.partition_point(|child| child.0 <= of)];
            own.iter().rev().map(|&(.., index)| index)
        };
        let (mut rows, mut unvisited) = (Vec::new(), Vec::from_iter(children(None).map(|root| (root, 0))));
        while let Some((index, depth)) = unvisited.pop().filter(|_| rows.len() < 2 * MOST_ROWS) {
            let span = &spans[index];
            rows.push(SpanRow {
                slice: self.run_of(span).slice_ref(span.slice),
                depth,
                name: self.name_of(span).into(),
                service: self.service_of(span).into(),
                time: span.time,
                own: span.own,
                is_error: span.is_error,
                lacks_parent: span.parent.is_none() && span.ids.parent != 0,
            });
            unvisited.extend(children(Some(index)).map(|child| (child, depth + 1)));
        }
        SpanTree { id: trace_id(&spans[0]), time: tree.time, spans: spans.len() as u32, errors: tree.errors, rows }
    }
}
