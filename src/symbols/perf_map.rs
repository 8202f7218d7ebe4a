//! `perf-PID.map`, in which a JIT compiler names its code: a line `START SIZE NAME` for each function.

use std::ops::Range;

fn entry(line: &str) -> Option<(Range<u64>, &str)> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16).ok();
    let (start, rest) = line.split_once(' ').filter(|(start, _)| start.len() >= 5)?;
    let (size, name) = rest.trim_start().split_once(' ')?;
    let start = hex(start)?;
    Some((start..start.checked_add(hex(size)?)?, name.trim()))
}

pub fn is_perf_map(head: &[u8]) -> bool {
    crate::leading_lines_are(head, |line| entry(line).is_some())
}

/// The name at each of `addresses`, which ascend. Memory is reused, so a later line replaces an earlier one.
pub fn names<'a>(text: &'a str, addresses: &[u64]) -> Vec<Option<&'a str>> {
    let mut names = vec![None; addresses.len()];
    for (range, name) in crate::lines(text).filter_map(entry) {
        let before = |end| addresses.partition_point(|&address| address < end);
        names[before(range.start)..before(range.end)].fill(Some(name));
    }
    names
}
