//! Percentiles and histograms of durations.

use tracedrop_protocol::area::Histogram;

/// Interpolates linearly between ranks, and reorders `values`. `share` is from 0 to 1.
pub fn percentile(values: &mut [i64], share: f64) -> Option<f64> {
    let rank = share * values.len().checked_sub(1)? as f64;
    let (_, &mut below, above) = values.select_nth_unstable(rank as usize);
    let above = above.iter().copied().min().unwrap_or(below);
    Some(below as f64 + (above - below) as f64 * rank.fract())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    pub min: i64,
    pub p50: f64,
    pub p99: f64,
    pub max: i64,
}

impl Spread {
    /// Reorders `durations`.
    pub fn of(durations: &mut [i64]) -> Option<Self> {
        Some(Self {
            min: *durations.iter().min()?,
            max: *durations.iter().max()?,
            mean: durations.iter().map(|&dur| i128::from(dur)).sum::<i128>() as f64 / durations.len() as f64,
            p50: percentile(durations, 0.5)?,
            p99: percentile(durations, 0.99)?,
        })
    }
}

const BINS: usize = 40;
/// When the longest is this many times the shortest, equal bins would put nearly everything in the first.
const LOGARITHMIC_FROM: i64 = 100;

pub fn histogram(durations: &[i64]) -> Histogram {
    let Some(&first) = durations.first() else { return Histogram::default() };
    let (min, max) = durations.iter().fold((first, first), |(min, max), &dur| (min.min(dur), max.max(dur)));
    let (low, end) = (min.max(1) as f64, max.saturating_add(1));
    let is_logarithmic = max / min.max(1) >= LOGARITHMIC_FROM;
    let edge = |bin: usize| match bin as f64 / BINS as f64 {
        share if is_logarithmic => (low * (end as f64 / low).powf(share)).ceil() as i64,
        _ => min.saturating_add(((end - min) as u64).div_ceil(BINS as u64) as i64 * bin as i64),
    };
    let mut edges: Vec<_> =
        [min].into_iter().chain((1..BINS).map(edge).filter(|&edge| edge < end)).chain([end]).collect();
    edges.dedup();
    let mut counts = vec![0; edges.len() - 1];
    // A float's top bits cut each doubling into sixteen, so a table of them nearly always has the bin without a search.
    let coarse = |dur: i64| (((dur - min) as f32).to_bits() >> 19) as usize;
    let lowest_bin = |key| edges.partition_point(|&edge| coarse(edge) < key).saturating_sub(1);
    let lowest_bins: Vec<_> = (0..=coarse(max)).map(lowest_bin).collect();
    for &dur in durations {
        let mut bin = lowest_bins[coarse(dur)];
        while edges[bin + 1] <= dur {
            bin += 1;
        }
        counts[bin] += 1;
    }
    Histogram { edges, counts, is_logarithmic }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn percentiles_interpolate() {
        assert_eq!(percentile(&mut [40, 10, 30, 20], 0.5), Some(25.0));
        assert_eq!(percentile(&mut [40, 10, 30, 20], 1.0), Some(40.0));
        assert_eq!(percentile(&mut [], 0.5), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_bin_counts_what_lies_between_its_edges(durations in prop::collection::vec(prop_oneof![0..50i64, 0..1i64 << 50], 1..9)) {
            let Histogram { edges, counts, .. } = histogram(&durations);
            let plain = edges.windows(2).map(|bin| durations.iter().filter(|dur| (bin[0]..bin[1]).contains(dur)).count() as u64);
            prop_assert_eq!(counts.iter().sum::<u64>(), durations.len() as u64);
            prop_assert_eq!(counts, plain.collect::<Vec<_>>());
        }
    }
}
