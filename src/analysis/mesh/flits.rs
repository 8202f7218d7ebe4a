//! What only tasks tell: where flits came from and went to, how far, and how long they took.
//!
//! A flit belongs to the frame in which it was sent, and is counted once whatever the counting.

use std::collections::BTreeMap;

use tracedrop_base::SortFew;
use tracedrop_base::mesh::Part;
use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit};
use tracedrop_model::Pace;
use tracedrop_model::mesh::{Flit, Latency, Route};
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
            let may_pass = |name: &Option<String>| name.is_some() || tasks.hops_are_rebuilt || filter.0.is_empty();
            tasks
                .classes
                .passing(filter)
                .into_iter()
                .zip(&tasks.classes.types)
                .map(move |(passes, name)| passes && may_pass(name))
        });
        let passing: Vec<_> = passing.collect();
        let frames = i64::from(period.frames.start)..i64::from(period.frames.end);
        move |start, end, class| {
            passing[class as usize]
                && frames.contains(&frame_at(start, self.info.frame_ns))
                && keeps(self.window, start, end)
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
    let mut flits = BTreeMap::<Route, u64>::new();
    let mut add = |route| *flits.entry(route).or_default() += 1;
    match (through, &counted.tasks) {
        (Some(part), Some(tasks)) => {
            let hops = equal_range(&tasks.hops, |hop| match part {
                Part::Link(link) if period.traffic.counting == Counting::Recorded => hop.link.cmp(&link.reversed()),
                Part::Link(link) => hop.link.cmp(&link),
                Part::Switch(tile) => hop.link.source.cmp(&tile),
            });
            let is_selected = counted.selector(period);
            for hops in hops.chunks(PIECE) {
                let selected = hops.iter().filter(|hop| is_selected(hop.start, hop.end, hop.class));
                selected.filter_map(|hop| hop.route).for_each(&mut add);
                pace.spend(hops.len()).await;
            }
        }
        _ => counted.each_flit(period, pace, |flit| add(flit.route)).await,
    }
    let (total, size) = (flits.values().sum::<u64>(), counted.info.size);
    let mut flits = Vec::from_iter(flits);
    flits.sort_few_by_key(|&(_, flits)| std::cmp::Reverse(flits));
    let row = |(Route { source, destination }, flits): (Route, u64)| {
        let (name, share) = (format!("{source} → {destination}"), flits as f64 / total as f64);
        vec![name.into(), flits.into(), share.into(), size.id(source).into(), size.id(destination).into()]
    };
    let columns = vec![
        ColumnInfo::new("Flow", Unit::Plain, "The tile that sent the flits, and the one that they were for"),
        ColumnInfo::new("Flits", Unit::Count, "Flits of this flow in the selected frames, each counted once")
            .with_sum(),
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
