//! The names and types of a table's columns, which follow from its header and all its cells.

use csv::ByteRecord;
use rustc_hash::FxHashSet;
use tracedrop_base::format::unique_name;
use tracedrop_base::table::Cell;
use tracedrop_database::quote;
use tracedrop_model::{ProblemKind, Problems};

use super::MOST_COLUMNS;
use super::numbers::{ColumnType, Evidence, Number, column_types};

const ODD_CELLS: ProblemKind = ProblemKind {
    name: "odd_cell",
    message: "A column of numbers has cells that are no numbers. They are NULL there, and their text is in an added column.",
};
const AMBIGUOUS_NUMBERS: ProblemKind = ProblemKind {
    name: "ambiguous_numbers",
    message: "In a column of values such as 1,234 the mark may be decimal or group thousands, so it is kept as text. Save the numbers without grouping.",
};

/// What the rows so far say about each place in a row.
pub struct Survey {
    evidence: Vec<Evidence>,
    latest: Vec<Option<Number>>,
}

impl Survey {
    pub fn new(width: usize) -> Self {
        Self { evidence: vec![Evidence::default(); width], latest: Vec::new() }
    }

    /// Returns the cells that it has read as numbers with a decimal point, so that they need not be read again.
    #[inline]
    pub fn add(&mut self, row: &ByteRecord) -> &[Option<Number>] {
        if row.len() > self.evidence.len() {
            self.evidence.resize(row.len().min(MOST_COLUMNS), Evidence::default());
        }
        self.latest.clear();
        self.latest.extend(self.evidence.iter_mut().zip(row).map(|(evidence, cell)| evidence.add(cell)));
        &self.latest
    }

    pub fn into_columns(self, header: &[String], delimiter: u8, problems: &mut Problems) -> Columns {
        let mut evidence = self.evidence;
        // A delimiter at the end of each line starts no column.
        if header.get(evidence.len() - 1).is_none_or(String::is_empty) {
            evidence.pop_if(|last| last.is_empty());
        }
        let types = column_types(&evidence, delimiter);
        let mut names = column_names(header, types.len());
        for (name, _) in names.iter().zip(&types).filter(|(_, kind)| **kind == ColumnType::Ambiguous) {
            problems.add_many(AMBIGUOUS_NUMBERS, 1, None, || format!("The first is {name:?}."));
        }
        let mut types: Vec<_> = types.into_iter().enumerate().collect();
        for (cell, evidence) in evidence.iter().enumerate().filter(|(_, evidence)| evidence.odd_cells() > 0) {
            let (_, ColumnType::Number { decimal, .. }) = types[cell] else { continue };
            let is_free = &mut |name: &str| names.iter().all(|known| !known.eq_ignore_ascii_case(name));
            let name = unique_name(&format!("{}_text", names[cell]), is_free);
            let example = || format!("Those of {:?} are in {name:?}.", names[cell]);
            problems.add_many(ODD_CELLS, evidence.odd_cells() as u64, None, example);
            names.push(name);
            types.push((cell, ColumnType::OddCells { decimal }));
        }
        Columns { names, types }
    }
}

#[derive(PartialEq)]
pub struct Columns {
    names: Vec<String>,
    /// For each column, the place of its cell in a row, and how that is read.
    types: Vec<(usize, ColumnType)>,
}

impl Columns {
    pub fn create_table(&self, name: &str) -> String {
        let columns =
            self.names.iter().zip(&self.types).map(|(name, (_, kind))| format!("{} {}", quote(name), kind.sql()));
        format!("create table {} ({})", quote(name), columns.collect::<Vec<_>>().join(", "))
    }

    /// `known` comes from [`Survey::add`], or is empty.
    #[inline]
    pub fn cells<'a>(&self, row: &'a ByteRecord, known: &[Option<Number>]) -> impl Iterator<Item = Cell<'a>> {
        self.types.iter().map(|&(cell, kind)| match (kind, known.get(cell)) {
            (ColumnType::Number { decimal: b'.', is_real }, Some(Some(number))) => number.cell(is_real),
            _ => kind.value(row.get(cell).unwrap_or_default()),
        })
    }
}

/// The header's names, made non-empty and unique as SQL compares them.
fn column_names(header: &[String], count: usize) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let names = (0..count).map(|column| {
        let name =
            header.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or(format!("column_{}", column + 1));
        unique_name(&name, &mut |candidate| taken.insert(candidate.to_ascii_lowercase()))
    });
    names.collect()
}
