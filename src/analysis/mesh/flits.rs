//! What only tasks tell: where flits came from and went to, how far, and how long they took.
//!
//! A flit belongs to the frame in which it was sent, and is counted once whatever the counting. Only the flows through
//! a link or a switch follow the counting, so that they add up to its load.

use std::collections::BTreeMap;

use tracedrop_base::mesh::{Facet, Part};
use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit};
use tracedrop_model::Pace;
use tracedrop_model::mesh::{Flit, Hop, Latency, Route, Tasks, seconds, tracer};
use tracedrop_protocol::mesh::{Counting, Matrix, Period};

use super::{Counted, equal_range, frame_at, keeps};
use crate::distribution::percentile;

/// More rows than this would be thinner than a pixel.
const LARGEST_MATRIX: u32 = 256;
/// The flits or hops between two chances to pause.
const PIECE: usize = 4096;

impl Counted {
    /// Tells whether a flit or hop with this start, end and class is in `period`.
    fn selector(&self, period: &Period) -> impl Fn(f64, f64, u32) -> bool {
        let filter = &period.traffic.filter;
        let passing = self.tasks.iter().flat_map(|tasks| {
            // Where link tasks name the types, a flit that crossed no link has none, and so can meet no filter.
            let is_typed = |class| tasks.classes.types[tasks.classes.value_of(class, Facet::Type)].is_some();
            let may_pass = move |class| is_typed(class) || tasks.hops_are_rebuilt || filter.0.is_empty();
            (0..).zip(tasks.classes.passing(filter)).map(move |(class, passes)| passes && may_pass(class))
        });
        let passing: Vec<_> = passing.collect();
        let frames = i64::from(period.frames.start)..i64::from(period.frames.end);
        move |start, end, class| {
            passing[class as usize]
                && frames.contains(&frame_at(start, self.info.frame_ns))
                && keeps(self.window, start, end)
        }
    }

    /// Tells how many flits a hop adds to its link's load in `period`.
    fn weigher(&self, tasks: &Tasks, period: &Period) -> impl Fn(&Hop) -> u64 {
        let (is_selected, traced) = (self.selector(period), tasks.traced_classes().passing(&period.traffic.filter));
        move |hop| match period.traffic.counting {
            Counting::Physical => is_selected(hop.start, hop.end, hop.class).into(),
            _ if !traced[tasks.traced(hop).class as usize] || !keeps(self.window, hop.start, hop.end) => 0,
            Counting::Recorded => {
                let (first, last) = tracer::frames_of(hop, seconds(self.info.frame_ns)).into_inner();
                last.saturating_add(1)
                    .min(period.frames.end.into())
                    .saturating_sub(first.max(period.frames.start.into()))
            }
        }
    }

    /// By start.
    pub fn all_flits(&self) -> &[Flit] {
        self.tasks.as_ref().map_or(&[], |tasks| &tasks.flits)
    }

    /// Passes `each` the flits that were sent in `period`.
    async fn each_flit(&self, period: &Period, pace: &Pace, mut each: impl FnMut(&Flit)) {
        let (all, is_selected) = (self.all_flits(), self.selector(period));
        let first_from =
            |frame: u32| all.partition_point(|flit| frame_at(flit.start, self.info.frame_ns) < frame.into());
        let in_frames = all.get(first_from(period.frames.start)..first_from(period.frames.end)).unwrap_or_default();
        for flits in in_frames.chunks(PIECE) {
            flits.iter().filter(|flit| is_selected(flit.start, flit.end, flit.class)).for_each(&mut each);
            pace.spend(flits.len()).await;
        }
    }
}

pub async fn flows(counted: &Counted, period: &Period, through: Option<Part>, pace: &Pace) -> Table {
    let mut flits = BTreeMap::<Option<Route>, u64>::new();
    let mut add = |route, count| *flits.entry(route).or_default() += count;
    match (through, &counted.tasks) {
        (Some(part), Some(tasks)) => {
            let links = match part {
                Part::Link(link) => vec![link],
                Part::Switch(tile) => counted.info.size.links_from(tile).collect(),
            };
            let weigh = counted.weigher(tasks, period);
            for link in links {
                let link = if period.traffic.counting == Counting::Recorded { link.reversed() } else { link };
                for hops in equal_range(&tasks.hops, |hop| hop.link.cmp(&link)).chunks(PIECE) {
                    hops.iter().for_each(|hop| add(hop.route, weigh(hop)));
                    pace.spend(hops.len()).await;
                }
            }
        }
        _ => counted.each_flit(period, pace, |flit| add(Some(flit.route), 1)).await,
    }
    flits.retain(|_, flits| *flits > 0);
    let (total, size) = (flits.values().sum::<u64>(), counted.info.size);
    let mut flits = Vec::from_iter(flits);
    flits.sort_by_key(|&(_, flits)| std::cmp::Reverse(flits));
    let row = |(route, flits): (Option<Route>, u64)| {
        let name = route.map_or("Not recorded".to_owned(), |route| format!("{} → {}", route.source, route.destination));
        let (source, target) = route.map(|route| (size.id(route.source), size.id(route.destination))).unzip();
        vec![name.into(), flits.into(), (flits as f64 / total as f64).into(), source.into(), target.into()]
    };
    let columns = vec![
        ColumnInfo::new("Flow", Unit::Plain, "The tile that sent the flits, and the one that they were for"),
        ColumnInfo::new("Flits", Unit::Count, "Flits of this flow in the selected frames").with_sum(),
        ColumnInfo::new("Share", Unit::Share, "Of all the flits in this table").with_bar(),
        ColumnInfo::hidden("source"),
        ColumnInfo::hidden("target"),
    ];
    Table { columns, rows: flits.into_iter().map(row).collect() }
}

pub async fn matrix(counted: &Counted, period: &Period, pace: &Pace) -> Matrix {
    let mut block_side = 1;
    while counted.info.size.blocks(block_side).tile_count() > LARGEST_MATRIX {
        block_side *= 2;
    }
    let blocks = counted.info.size.blocks(block_side);
    let mut flits = vec![0; blocks.tile_count().pow(2) as usize];
    let add = |Flit { route, .. }: &Flit| {
        let [source, destination] = [route.source, route.destination].map(|tile| blocks.id(tile.block(block_side)));
        flits[(source * blocks.tile_count() + destination) as usize] += 1;
    };
    counted.each_flit(period, pace, add).await;
    Matrix { block_side, blocks, flits }
}

pub async fn hop_counts(counted: &Counted, period: &Period, pace: &Pace) -> Vec<u64> {
    let mut counts = Vec::new();
    let add = |flit: &Flit| {
        let hops = flit.hops as usize;
        counts.resize(counts.len().max(hops + 1), 0);
        counts[hops] += 1;
    };
    counted.each_flit(period, pace, add).await;
    counts
}

/// Of the parts that the tasks tell. Times are nanoseconds, with picoseconds as their fraction.
pub async fn latencies(counted: &Counted, period: &Period, pace: &Pace) -> Table {
    type Reader = fn(&Latency) -> f64;
    const PARTS: [(&str, Reader); 5] = [
        ("End to end", |latency| latency.total),
        ("Injection", |latency| latency.injection),
        ("Switches", |latency| latency.switches),
        ("Links", |latency| latency.links),
        ("Ejection", |latency| latency.ejection),
    ];
    const PERCENTILES: [(&str, f64); 4] = [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("Max", 100.0)];
    let mut rows = Vec::new();
    for (name, part) in PARTS {
        let mut times = Vec::new();
        let add =
            |flit: &Flit| times.extend(Some(part(&flit.latency)).filter(|time| !time.is_nan()).map(|time| time as i64));
        counted.each_flit(period, pace, add).await;
        let mean = times.iter().map(|&time| time as f64).sum::<f64>() / times.len() as f64 / 1000.0;
        let percentiles = PERCENTILES
            .map(|(_, percent)| Cell::from(percentile(&mut times, percent / 100.0).map(|time| time / 1000.0)));
        rows.extend((!times.is_empty()).then(|| [name.into(), mean.into()].into_iter().chain(percentiles).collect()));
    }
    let parts =
        "Injection lasts until the first switch, links are the time between switches, and ejection follows the last";
    let mut columns = vec![
        ColumnInfo::new("Part", Unit::Plain, parts),
        ColumnInfo::new("Mean", Unit::Duration, "Over the flits sent in the selected frames"),
    ];
    columns.extend(PERCENTILES.map(|(name, percent)| {
        ColumnInfo::new(name, Unit::Duration, format!("{percent}% of the flits took no longer"))
    }));
    Table { columns, rows }
}
