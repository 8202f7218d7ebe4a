//! Sorts rows by a column, in steps: numbers, then text whatever its case, and NULL last in either direction.

use rustc_hash::FxHashMap;
use tracedrop_base::table::{Cell, Rows};
use tracedrop_model::Pace;
use tracedrop_model::sort::{Keys, entry, key_and_number, sort_entries};
use tracedrop_protocol::grid::Sort;

/// Number keys fill 80 bits.
const TEXT: u128 = 1 << 80;
const NULL: u128 = 1 << 81;

/// Only the first `enough` are sure to be in order.
pub async fn sorted(
    table: &dyn Rows,
    rows: &mut dyn Iterator<Item = u32>,
    sort: Sort,
    enough: u32,
    pace: &Pace,
) -> Vec<u32> {
    pace.set_activity("Sorting");
    let (mut numbers, mut texts) = (FxHashMap::default(), Keys::default());
    let mut entries = Vec::with_capacity(rows.size_hint().0);
    for row in rows {
        let cell = table.cell(row as usize, sort.column);
        let key = cell.number_key().unwrap_or_else(|| {
            let text = match cell {
                Cell::Null => return NULL,
                Cell::Text(text) => text,
                other => other.text().into_owned().into(),
            };
            let number = numbers
                .entry(text)
                .or_insert_with_key(|text| texts.push(&[text.to_lowercase().as_bytes(), b"\0", text.as_bytes()]));
            TEXT | u128::from(*number)
        });
        entries.push(entry(key, row));
        if pace.is_due(1) {
            pace.pause().await;
        }
    }

    let mut ranks = vec![0; texts.count()];
    for (rank, number) in (0_u32..).zip(texts.order(pace).await) {
        ranks[number as usize] = rank;
    }
    for place in &mut entries {
        let (mut key, row) = key_and_number(*place);
        if key & TEXT != 0 {
            key = TEXT | u128::from(ranks[key as u32 as usize]);
        }
        if sort.descending && key != NULL {
            key = NULL - 1 - key;
        }
        *place = entry(key, row);
    }
    sort_entries(&mut entries, enough as usize, pace).await;
    entries.into_iter().map(|entry| key_and_number(entry).1).collect()
}
