//! Percentiles and histograms of durations.

use tracedrop_protocol::area::Histogram;

/// Interpolates linearly between ranks, and reorders `values`. `share` is from 0 to 1.
pub fn percentile(values: &mut [i64], share: f64) -> Option<f64> {
    let rank = share * values.len().checked_sub(1)? as f64;
    let (mut near, skipped) = near_rank(values, rank as usize).unzip();
    let (_, &mut below, above) =
        near.as_deref_mut().unwrap_or(values).select_nth_unstable(rank as usize - skipped.unwrap_or(0));
    let above = above.iter().copied().min().unwrap_or(below);
    Some(below as f64 + (above - below) as f64 * rank.fract())
}

/// Of many values, the few that a sample shows to lie around `rank` and the next, and how many are lower than those.
fn near_rank(values: &[i64], rank: usize) -> Option<(Vec<i64>, usize)> {
    const SAMPLED: usize = 2048;
    /// Four standard deviations of a median's place in the sample.
    const MARGIN: usize = 90;
    let step = Some(values.len() / SAMPLED).filter(|&step| step >= 8)?;
    let mut sample: Vec<_> = values.iter().copied().step_by(step).collect();
    let mut bound = |place: Option<usize>| {
        place.filter(|&place| place < sample.len()).map(|place| *sample.select_nth_unstable(place).1)
    };
    let low = bound((rank / step).checked_sub(MARGIN)).unwrap_or(i64::MIN);
    let high = bound(Some(rank / step + MARGIN)).unwrap_or(i64::MAX);
    let (mut near, mut lower) = (Vec::new(), 0);
    for piece in values.chunks(256) {
        // With no branch, since half of the values are lower.
        let (mut kept, mut count) = ([0; 256], 0);
        for &value in piece {
            kept[count % 256] = value;
            count += usize::from((low <= value) & (value <= high));
            lower += usize::from(value < low);
        }
        near.extend_from_slice(&kept[..count]);
    }
    (lower <= rank && (rank + 2).min(values.len()) <= lower + near.len()).then_some((near, lower))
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
        let first = *durations.first()?;
        let add = |(min, max, sum): (i64, i64, i128), &dur: &i64| (min.min(dur), max.max(dur), sum + i128::from(dur));
        let (min, max, sum) = durations.iter().fold((first, first, 0), add);
        Some(Self {
            min,
            max,
            mean: sum as f64 / durations.len() as f64,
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

    #[test]
    fn percentiles_of_many_are_those_of_a_sort() {
        // In the last, every sampled value is unlike the others.
        let shapes: [fn(i64) -> i64; 4] = [|n| n * 7919 % 40_009, |n| -n, |n| n % 3, |n| n * i64::from(n % 19 > 0)];
        for shape in shapes {
            let values: Vec<_> = (0..40_000).map(shape).collect();
            let mut sorted = values.clone();
            sorted.sort();
            for share in [0.0, 0.5, 0.99, 1.0] {
                let rank: f64 = share * 39_999.0;
                let [below, above] = [rank.floor(), rank.ceil()].map(|rank| sorted[rank as usize] as f64);
                assert_eq!(percentile(&mut values.clone(), share), Some(below + (above - below) * rank.fract()));
            }
        }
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
