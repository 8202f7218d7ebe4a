//! A stable sort whose code is shared. Each call of the standard sort adds a copy of it to the download, which only
//! lists of events and samples repay.

use std::cmp::Ordering;

pub trait SortFew<T> {
    fn sort_few_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn sort_few_by_key<Key: Ord>(&mut self, key: impl Fn(&T) -> Key) {
        self.sort_few_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> SortFew<T> for [T] {
    fn sort_few_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b])).into_iter().enumerate() {
            self.swap(a, b);
        }
    }
}

/// For each place in turn, the place to swap it with.
#[inline(never)]
fn sorting_swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..count);
    sources.sort_by(|&a, &b| compare(a, b));
    for place in 0..count {
        // An item that stood at an earlier place has been swapped away from there.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_the_standard_sort() {
        for count in 0..200_u32 {
            let mut items: Vec<_> = (0..count).map(|index| ((index * index + count) * 31 % 17, index)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|&(key, _)| key);
            items.sort_few_by_key(|&(key, _)| key);
            assert_eq!(items, expected);
        }
    }
}
