use std::collections::BTreeMap;

use futures_lite::future::block_on;
use proptest::prelude::*;
use tracedrop_base::table::Rows;
use tracedrop_protocol::area::Occurrences;

use super::*;
use crate::testing::{Measured, any_events, any_selection, measured, seeded, trace_of};

/// Wall, self, mean, min, p50, p99, max and count.
fn plain_figures(slices: &[Measured]) -> Vec<Option<f64>> {
    let spans: Vec<_> = slices.iter().filter(|slice| slice.kind == SliceKind::Span).collect();
    let mut walls: Vec<_> = spans.iter().map(|slice| slice.wall as f64).collect();
    walls.sort_by(f64::total_cmp);
    let at = |share: f64| {
        let rank = share * (walls.len() - 1) as f64;
        walls[rank.floor() as usize] * (1.0 - rank.fract()) + walls[rank.ceil() as usize] * rank.fract()
    };
    let (wall, own) = (walls.iter().sum::<f64>(), spans.iter().map(|slice| slice.own as f64).sum());
    let figures =
        (!walls.is_empty()).then(|| [wall, own, wall / walls.len() as f64, at(0.0), at(0.5), at(0.99), at(1.0)]);
    (0..7).map(|column| figures.map(|figures| figures[column])).chain([Some(slices.len() as f64)]).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn agrees_with_counting_nanoseconds(events in any_events(), selection in any_selection(), by_argument: bool) {
        let (trace, pace) = (Rc::new(trace_of(&events)), Pace::uninterrupted());
        let mut plain = BTreeMap::<_, Vec<_>>::new();
        for slice in measured(&trace, &selection) {
            let (open, found) = trace.slice(slice.slice).unwrap();
            let digits = open.run.args.read(found.args).value().text().matches(char::is_numeric).collect();
            let value = if by_argument { digits } else { String::new() };
            plain.entry((slice.stack.last().unwrap().clone(), value)).or_default().push(slice);
        }

        let area = Area { selection, argument: by_argument.then(|| "n".into()) };
        let statistics = block_on(AreaStatistics::of(&trace, &area, &pace));
        let count = |kind| plain.values().flatten().filter(|slice| slice.kind == kind).count() as u64;
        let KindCounts { spans, instants, unfinished } = statistics.summary(&trace).kinds;
        prop_assert_eq!([spans, instants, unfinished], [SliceKind::Span, SliceKind::Instant, SliceKind::Unfinished].map(count));
        prop_assert_eq!(statistics.row_count(), plain.len());
        for row in 0..plain.len() {
            let text = |column| statistics.cell(row, column).text().into_owned();
            let slices = &plain[&(text(0), text(1))];
            for (column, expected) in (2..).zip(plain_figures(slices)) {
                let rounded = |figure: f64| (figure * 1e6).round();
                prop_assert_eq!(statistics.cell(row, column).real().map(rounded), expected.map(rounded), "column {}", column);
            }
            let with_duration = slices.iter().filter(|slice| slice.kind == SliceKind::Span).count() as u64;
            prop_assert_eq!(statistics.histogram(Some(row as u32)).counts.iter().sum::<u64>(), with_duration);

            let rows = block_on(OccurrenceRows::of(trace.clone(), &statistics, Some(row as u32), &pace));
            let cells = |row| (0..rows.columns().len()).map(|column| rows.cell(row, column).into_owned()).collect::<Vec<_>>();
            let listed: BTreeSet<_> = (0..rows.row_count()).filter_map(|row| Occurrences::slice(&cells(row))).collect();
            prop_assert_eq!(listed, slices.iter().map(|slice| slice.slice).collect());
        }
    }
}
