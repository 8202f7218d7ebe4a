//! A table's rows, merged where they agree in some values. SQLite takes ten times as long to step through them.

use std::cell::Cell as Shared;
use std::rc::Rc;

use tracedrop_analysis::tables::Kind;
use tracedrop_base::table::{Cell, Value};
use tracedrop_trace::Footprint;

use crate::formula::Formula;
use crate::numbering::Numbering;
use crate::relation::Relation;
use crate::walk::Walk;

/// Beyond this many groups, merging goes on only while it saves a third of the rows.
const FEW_GROUPS: usize = if cfg!(test) { 1 << 8 } else { 1 << 16 };
/// Bounds the memory that merging takes.
const MOST_GROUPS: usize = 1 << 21;

/// What is known of the rows of a group.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    Rows,
    Count(Formula),
    Sum(Formula),
    Min(Formula),
    Max(Formula),
}

pub struct Groups {
    keys: Vec<Formula>,
    /// The first row of each group.
    pub firsts: Rc<Relation>,
    /// Each measure's figure for each group.
    figures: Vec<(Measure, Vec<Value>)>,
}

impl Footprint for Groups {
    fn bytes(&self) -> usize {
        self.firsts.row_count() as usize * (size_of::<u32>() + self.figures.len() * size_of::<Value>())
    }
}

impl Groups {
    /// Merges the rows of `walk` in one pass. `None` when too few agree, or a figure would not be exact.
    pub fn new(
        relation: &Relation,
        walk: &mut Walk,
        keys: &[Formula],
        measures: &[Measure],
        examined: &mut usize,
    ) -> Option<Self> {
        let numbering = || Numbering::for_rows(walk.scan.len());
        let mut numberings: Vec<_> = keys.iter().map(|_| (numbering(), Numbering::default())).collect();
        let mut texts: Vec<_> = keys.iter().map(|key| Texts::needed_for(key, relation)).collect();
        let (mut firsts, mut figures) = (Vec::new(), vec![Vec::new(); measures.len()]);
        let (mut groups, mut merged_rows) = (Vec::new(), 0);
        walk.for_each(relation, examined, &mut |rows| {
            groups.clear();
            groups.resize(rows.len(), 0);
            for (place, (key, (values, pairs))) in keys.iter().zip(&mut numberings).enumerate() {
                let (marks, pairs) = (key.marks(relation, rows), (place > 0).then_some(pairs));
                let numbers = marks.iter().map(|mark| values.number(mark));
                match &mut texts[place] {
                    Some(texts) => {
                        split(&mut groups, texts.unite(numbers, rows, |new| key.cells(relation, new)), pairs)
                    }
                    None => split(&mut groups, numbers, pairs),
                }
            }
            for (&group, &row) in groups.iter().zip(rows) {
                if group as usize == firsts.len() {
                    firsts.push(row);
                }
            }
            let (mut last, mut cells) = (None, Vec::new());
            for (measure, figures) in measures.iter().zip(&mut figures) {
                // An average is the sum and the count of one formula.
                if let Some(formula) = measure.formula().filter(|&formula| last.replace(formula) != Some(formula)) {
                    cells = formula.cells(relation, rows);
                }
                figures.resize(firsts.len(), if measure.is_count() { Cell::Integer(0) } else { Cell::Null });
                measure.add(&cells, &groups, figures)?;
            }
            merged_rows += rows.len();
            (firsts.len() <= (merged_rows / 3 * 2).clamp(FEW_GROUPS, MOST_GROUPS)).then_some(())
        })?;
        // An index gives rows by value, and a table has them by number.
        if !firsts.is_sorted() {
            let mut order: Vec<_> = firsts.iter().zip(0..).map(|(&row, group)| u64::from(row) << 32 | group).collect();
            order.sort_unstable();
            firsts = order.iter().map(|entry| (entry >> 32) as u32).collect();
            for figures in &mut figures {
                *figures = order.iter().map(|&entry| figures[entry as u32 as usize].clone()).collect();
            }
        }
        let figures = measures.iter().cloned().zip(figures).collect();
        Some(Self { keys: keys.to_vec(), firsts: Rc::new(relation.only(&firsts)), figures })
    }

    /// All rows as one group, of which only their number is known. That needs no pass over them.
    pub fn counting(relation: &Relation) -> Self {
        let count = (relation.row_count() > 0).then_some(Cell::Integer(relation.row_count().into()));
        let firsts = Rc::new(relation.only(if count.is_some() { &[0] } else { &[] }));
        Self { keys: Vec::new(), firsts, figures: vec![(Measure::Rows, Vec::from_iter(count))] }
    }

    pub fn answers(&self, keys: &[Formula], measures: &[Measure]) -> bool {
        self.keys == keys && measures.iter().all(|measure| self.figures.iter().any(|(known, _)| known == measure))
    }

    pub fn figure(&self, measure: &Measure, group: u32) -> Cell<'_> {
        let figures = self.figures.iter().find(|(known, _)| known == measure);
        figures.map_or(Cell::Null, |(_, figures)| figures[group as usize].borrowed())
    }
}

/// Each run marks its texts in its own way, which would leave a group for each name in each of hundreds of runs.
#[derive(Default)]
struct Texts {
    contents: Numbering,
    /// By the number of a mark, that of its content.
    by_mark: Vec<u32>,
}

impl Texts {
    fn needed_for(key: &Formula, relation: &Relation) -> Option<Self> {
        let is_text = matches!(key, &Formula::Column(column) if relation.definition.columns[column].kind == Kind::Text);
        (is_text && relation.has_several_runs()).then(Self::default)
    }

    /// Turns the numbers of the `marks` of `rows` into ones that hold in all runs. `read` gives the cells of some rows.
    fn unite<'a>(
        &mut self,
        marks: impl Iterator<Item = u32>,
        rows: &[u32],
        read: impl FnOnce(&[u32]) -> Vec<Cell<'a>>,
    ) -> impl Iterator<Item = u32> {
        let (marks, mut new_rows) = (Vec::from_iter(marks), Vec::new());
        for (&mark, &row) in marks.iter().zip(rows) {
            if mark as usize == self.by_mark.len() + new_rows.len() {
                new_rows.push(row);
            }
        }
        self.by_mark.extend(read(&new_rows).iter().map(|cell| self.contents.number_by_content(cell)));
        marks.into_iter().map(|mark| self.by_mark[mark as usize])
    }
}

/// Splits each row's group by one more value. The first needs no `pairs`, as all rows are in one group until then.
fn split(groups: &mut [u32], values: impl Iterator<Item = u32>, mut pairs: Option<&mut Numbering>) {
    for (group, value) in groups.iter_mut().zip(values) {
        *group = pairs
            .as_mut()
            .map_or(value, |pairs| pairs.number(&Cell::Integer(i64::from(*group) << 32 | i64::from(value))));
    }
}

impl Measure {
    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Rows => None,
            Self::Count(formula) | Self::Sum(formula) | Self::Min(formula) | Self::Max(formula) => Some(formula),
        }
    }

    fn is_count(&self) -> bool {
        matches!(self, Self::Rows | Self::Count(_))
    }

    /// Its figure for a row that was not merged with any other.
    pub fn of_row<'a>(&'a self, relation: &'a Relation, near: &Shared<usize>, row: u32) -> Cell<'a> {
        let cell = self.formula().map_or(Cell::Integer(1), |formula| formula.cell(relation, near, row));
        if self.is_count() { i64::from(cell != Cell::Null).into() } else { cell }
    }

    /// Adds each row's cell to the figure of its group.
    fn add(&self, cells: &[Cell], groups: &[u32], figures: &mut [Value]) -> Option<()> {
        if *self == Self::Rows {
            for same in groups.chunk_by(u32::eq) {
                if let Cell::Integer(count) = &mut figures[same[0] as usize] {
                    *count += same.len() as i64;
                }
            }
            return Some(());
        }
        for (&group, cell) in groups.iter().zip(cells) {
            match (self, &mut figures[group as usize], cell) {
                (.., Cell::Null) => {}
                (Self::Count(_), Cell::Integer(count), _) => *count += 1,
                (Self::Sum(_), Cell::Integer(sum), &Cell::Integer(value)) => *sum = sum.checked_add(value)?,
                (Self::Min(_), Cell::Integer(least), &Cell::Integer(value)) => *least = value.min(*least),
                (Self::Max(_), Cell::Integer(most), &Cell::Integer(value)) => *most = value.max(*most),
                (Self::Min(_), Cell::Real(least), &Cell::Real(value)) => *least = value.min(*least),
                (Self::Max(_), Cell::Real(most), &Cell::Real(value)) => *most = value.max(*most),
                (_, first @ Cell::Null, &Cell::Integer(value)) => *first = Cell::Integer(value),
                (Self::Min(_) | Self::Max(_), first @ Cell::Null, &Cell::Real(value)) => *first = Cell::Real(value),
                _ => return None,
            }
        }
        Some(())
    }
}
