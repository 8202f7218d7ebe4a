//! Long loops that a browser can optimise while they run.

/// As [`Iterator::for_each`], for millions of items in work that does not pause. A browser optimises WebAssembly only
/// between calls, so a single loop would run unoptimised to its end.
pub fn for_each_in_batches<Item>(items: impl IntoIterator<Item = Item>, mut visit: impl FnMut(Item)) {
    let mut items = items.into_iter();
    while visit_batch(&mut items, &mut visit) {}
}

/// Returns whether there may be more items.
#[inline(never)]
fn visit_batch<Item>(items: &mut impl Iterator<Item = Item>, visit: &mut impl FnMut(Item)) -> bool {
    const BATCH_ITEMS: usize = 4096;
    (0..BATCH_ITEMS).all(|_| items.next().map(&mut *visit).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_visited_once_and_in_order() {
        for count in [0, 1, 4095, 4096, 4097, 10_000] {
            let mut visited = Vec::new();
            for_each_in_batches(0..count, |item| visited.push(item));
            assert_eq!(visited, Vec::from_iter(0..count));
        }
    }
}
