//! Sorts rows by a column, in steps: numbers, then text whatever its case, and NULL last in either direction.

use rustc_hash::FxHashMap;
use tracedrop_model::Pace;
use tracedrop_protocol::grid::Sort;
use tracedrop_protocol::table::{Cell, Rows};

/// An entry is a key above a row's number, so that equal keys keep their order. Number keys fill 80 bits.
const ROW_BITS: u32 = 32;
const TEXT: u128 = 1 << 80;
const NULL: u128 = 1 << 81;

pub async fn sorted(table: &dyn Rows, rows: impl Iterator<Item = u32>, sort: Sort, pace: &Pace) -> Vec<u32> {
    pace.set_activity("Sorting");
    let mut texts = FxHashMap::default();
    let mut entries = Vec::with_capacity(rows.size_hint().0);
    for row in rows {
        let cell = table.cell(row as usize, sort.column);
        let key = cell.number_key().unwrap_or_else(|| {
            let text = match cell {
                Cell::Null => return NULL,
                Cell::Text(text) => text,
                other => other.text().into_owned().into(),
            };
            let next = texts.len() as u32;
            TEXT | u128::from(*texts.entry(text).or_insert(next))
        });
        entries.push(key << ROW_BITS | u128::from(row));
        if pace.is_due(1) {
            pace.pause().await;
        }
    }

    let mut texts: Vec<_> = texts.into_iter().map(|(text, number)| (text.to_lowercase(), text, number)).collect();
    sort_in_steps(&mut texts, pace).await;
    let mut ranks = vec![0; texts.len()];
    for (rank, (.., number)) in (0_u32..).zip(texts) {
        ranks[number as usize] = rank;
    }
    for entry in &mut entries {
        let mut key = *entry >> ROW_BITS;
        if key & TEXT != 0 {
            key = TEXT | u128::from(ranks[key as u32 as usize]);
        }
        if sort.descending && key != NULL {
            key = NULL - 1 - key;
        }
        *entry = key << ROW_BITS | u128::from(*entry as u32);
    }
    sort_in_steps(&mut entries, pace).await;
    entries.into_iter().map(|entry| entry as u32).collect()
}

/// Splits at medians until the pieces are quick to sort.
async fn sort_in_steps<T: Ord>(items: &mut [T], pace: &Pace) {
    const QUICK: usize = 1 << 18;
    let (all, mut done) = (items.len() as u64, 0);
    let mut pieces = vec![items];
    while let Some(piece) = pieces.pop() {
        let length = piece.len();
        if length <= QUICK {
            piece.sort_unstable();
            done += length as u64;
        } else {
            let (low, _, high) = piece.select_nth_unstable(length / 2);
            pieces.extend([high, low]);
        }
        if pace.is_due(length) {
            pace.set_done(done, all);
            pace.pause().await;
        }
    }
}
