//! A sheet's rows, ranked by their change in one measure.

use std::cmp::Reverse;
use std::rc::Rc;

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{Change, SIDES};
use tracedrop_trace::Footprint;

use super::{Sheet, Topic};
use crate::names::full_name;

/// Beside the measure that ranks the rows; more would not fit, and any can be made the first.
const MOST_OTHER_MEASURES: usize = 2;

#[derive(Clone, Copy)]
enum Field {
    Title,
    Before(usize),
    After(usize),
    Difference(usize),
    Relative,
    Remark,
    Name,
    Detail,
    IsMinor,
}

pub struct ChangeTable {
    pub(super) sheet: Rc<Sheet>,
    measure: usize,
    measure_count: usize,
    is_normalised: bool,
    fields: Vec<Field>,
    columns: Vec<ColumnInfo>,
    order: Vec<usize>,
}

impl Footprint for ChangeTable {
    fn bytes(&self) -> usize {
        self.order.bytes()
    }
}

impl ChangeTable {
    pub(super) fn new(sheet: Rc<Sheet>, topic: &Topic, measure: usize, is_normalised: bool) -> Self {
        let measures = sheet.measures(is_normalised);
        let measure = if measure < measures.len() { measure } else { 0 };
        let (fields, columns) = columns(topic, &measures, measure).into_iter().unzip();
        // Rows that changed alike, or not at all, go by their size and then by name. The bits of sizes order them.
        let sizes = |row| {
            let change = sheet.change(row, measure, is_normalised);
            let (before, after) = (change.before.unwrap_or(0.0), change.after.unwrap_or(0.0));
            [change.difference().unwrap_or(after - before), after].map(|size| Reverse(size.abs().to_bits()))
        };
        let mut order: Vec<_> = (0..sheet.names.len()).collect();
        order.sort_by_cached_key(|&row| (sizes(row), &sheet.names[row].name, &sheet.names[row].detail));
        Self { sheet, measure, measure_count: measures.len(), is_normalised, fields, columns, order }
    }

    fn all_measures(&self, row: usize) -> (Frame, Vec<Change>) {
        let changes = (0..self.measure_count).map(|measure| self.sheet.change(row, measure, self.is_normalised));
        (self.sheet.names[row].clone(), changes.collect())
    }

    pub fn list(&self) -> Vec<(Frame, Vec<Change>)> {
        self.order.iter().map(|&row| self.all_measures(row)).collect()
    }

    /// The row with this name, or else the first.
    pub(super) fn named(&self, name: Option<&Frame>) -> Option<(Frame, Vec<Change>)> {
        let row = name.and_then(|name| self.sheet.names.get_index_of(name)).or(self.order.first().copied())?;
        Some(self.all_measures(row))
    }
}

fn columns(topic: &Topic, measures: &[ColumnInfo], first: usize) -> Vec<(Field, ColumnInfo)> {
    let of = |measure: usize, name: String, which: &str| {
        let info = &measures[measure];
        ColumnInfo { name, description: format!("{}, {which}: {}", info.name, info.description), ..info.clone() }
    };
    let difference = |measure, name| (Field::Difference(measure), of(measure, name, "after less before").signed());
    let (field, change) = difference(first, "Change".into());
    let remarks = "noise: sampling alone often differs by as much. new, gone: only one side has it";
    let mut columns = vec![
        (Field::Title, ColumnInfo::new(topic.row_name, Unit::Plain, "The two sides are matched by this")),
        (Field::Before(first), of(first, SIDES[0].into(), "before")),
        (Field::After(first), of(first, SIDES[1].into(), "after")),
        (field, change.with_bar()),
        (Field::Relative, ColumnInfo::new("Relative", Unit::Share, "The change over the figure before").signed()),
        (Field::Remark, ColumnInfo::new("Note", Unit::Plain, remarks)),
    ];
    for other in (0..measures.len()).filter(|&other| other != first).take(MOST_OTHER_MEASURES) {
        let name = &measures[other].name;
        // Where rows have durations, a pane beside the table has these figures.
        if topic.durations.is_none() {
            columns.push((Field::Before(other), of(other, format!("{name} before"), "before")));
            columns.push((Field::After(other), of(other, format!("{name} after"), "after")));
        }
        if topic.durations.is_some() || other < 2 {
            columns.push(difference(other, format!("Δ {name}")));
        }
    }
    let hidden = [(Field::Name, "name"), (Field::Detail, "detail"), (Field::IsMinor, "minor")];
    columns.extend(hidden.map(|(field, name)| (field, ColumnInfo::hidden(name))));
    columns
}

/// Whole numbers are exported without a decimal point.
fn number(value: Option<f64>) -> Cell<'static> {
    match value {
        Some(value) if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => (value as i64).into(),
        other => other.into(),
    }
}

impl Rows for ChangeTable {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.order.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let Frame { name, detail } = &self.sheet.names[self.order[row]];
        let change = |measure| self.sheet.change(self.order[row], measure, self.is_normalised);
        match self.fields[column] {
            Field::Title => full_name((name, detail.as_deref())).into(),
            Field::Before(measure) => number(change(measure).before),
            Field::After(measure) => number(change(measure).after),
            Field::Difference(measure) => number(change(measure).difference()),
            Field::Relative => change(self.measure).relative().into(),
            Field::Remark => change(self.measure).remark().unwrap_or_default().into(),
            Field::Name => name.as_str().into(),
            Field::Detail => detail.as_deref().into(),
            Field::IsMinor => {
                let change = change(self.measure);
                u32::from(change.is_noise || change.difference() == Some(0.0)).into()
            }
        }
    }
}
