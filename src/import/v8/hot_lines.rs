//! A node's `positionTicks`: how many of its samples fell on each line.
//!
//! They do not say which sample fell on which line. So each line gets its number of samples, spread evenly over time.

use tracedrop_json::Value;

#[derive(Default)]
pub struct HotLines {
    /// Each line, with the sum of its own ticks and those of the lines before it.
    ends: Vec<(u32, u64)>,
    /// The number of the node's samples.
    samples: u64,
    /// A turn visits each number below `samples` once, in an order that leaves no long gaps.
    turn: u64,
    stride: u64,
}

impl HotLines {
    pub fn new(position_ticks: Value) -> Self {
        let mut sum = 0;
        let ends = position_ticks.items().map(Value::object).filter_map(|position| {
            let [line, ticks] = ["line", "ticks"].map(|key| u32::try_from(position.value(key).integer()?).ok());
            sum += u64::from(ticks?);
            Some((line.unwrap_or(0), sum))
        });
        Self { ends: ends.collect(), ..Self::default() }
    }

    /// Each line with its ticks.
    pub fn ticks(&self) -> impl Iterator<Item = (u32, u64)> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|&(_, end)| end));
        self.ends.iter().zip(starts).map(|(&(line, end), start)| (line, end - start))
    }

    /// Call this for each of the node's samples before the first call of [`Self::next_line`].
    pub fn expect_sample(&mut self) {
        self.samples += 1;
    }

    /// The line for the node's next sample, or 0 if it has more samples than ticks and this is one of those.
    pub fn next_line(&mut self) -> u32 {
        let Some(&(_, ticks)) = self.ends.last() else { return 0 };
        if self.stride == 0 {
            let golden_section = (self.samples as f64 * 0.618) as u64 + 1;
            self.stride = (golden_section..).find(|&stride| is_coprime(stride, self.samples)).unwrap_or(1);
        }
        self.turn = (self.turn + self.stride) % self.samples;
        let tick = (u128::from(self.turn) * u128::from(ticks.max(self.samples)) / u128::from(self.samples)) as u64;
        self.ends.get(self.ends.partition_point(|&(_, end)| end <= tick)).map_or(0, |&(line, _)| line)
    }
}

fn is_coprime(mut one: u64, mut other: u64) -> bool {
    while other > 0 {
        (one, other) = (other, one % other);
    }
    one == 1
}
