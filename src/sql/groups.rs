//! A table's rows, merged where they agree in some columns. SQLite takes ten times as long to step through them.

use std::cell::RefCell;
use std::rc::Rc;

use tracedrop_base::table::Cell;
use tracedrop_trace::Footprint;

use crate::numbering::Numbering;
use crate::relation::Relation;

/// What is known of the rows of a group, in the column with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Rows,
    Count(usize),
    Sum(usize),
    Min(usize),
    Max(usize),
}

/// By group.
pub type Figures = Rc<[i64]>;

/// Stands for NULL among figures.
const NO_VALUE: i64 = i64::MIN;
/// Beyond this many groups, merging has to halve the rows to be worth its memory.
const FEW_GROUPS: usize = 1 << 16;

pub struct Groups {
    pub keys: Vec<usize>,
    /// The first row of each group.
    pub firsts: Rc<Relation>,
    /// Empty when all rows are one group.
    group_of_row: Vec<u32>,
    figures: RefCell<Vec<(Measure, Figures)>>,
}

impl Footprint for Groups {
    fn bytes(&self) -> usize {
        let figures: usize = self.figures.borrow().iter().map(|(_, figures)| size_of_val(&figures[..])).sum();
        self.group_of_row.bytes() + self.firsts.row_count() as usize * size_of::<u32>() + figures
    }
}

impl Groups {
    /// `None` when too few rows agree.
    pub fn new(relation: &Relation, keys: Vec<usize>) -> Option<Self> {
        let count = relation.row_count() as usize;
        let mut firsts = Vec::from_iter((count > 0).then_some(0));
        let mut group_of_row = vec![0; if keys.is_empty() { 0 } else { count }];
        for &column in &keys {
            let mut pairs = Numbering::default();
            let is_first_split = firsts.len() <= 1;
            firsts.clear();
            relation.scan_numbered(column, |row, value| {
                let group = &mut group_of_row[row as usize];
                let pair = i64::from(*group) << 32 | i64::from(value);
                *group = if is_first_split { value } else { pairs.number(&Cell::Integer(pair)) };
                if *group as usize == firsts.len() {
                    firsts.push(row);
                }
                (firsts.len() <= FEW_GROUPS.max(count / 2)).then_some(())
            })?;
        }
        Some(Self { keys, firsts: Rc::new(relation.only(&firsts)), group_of_row, figures: RefCell::default() })
    }

    /// `relation` is the one that was merged. `None` when the column holds more than integers, or their sum overflows.
    pub fn figures(&self, relation: &Relation, measure: Measure) -> Option<Figures> {
        if let Some((_, figures)) = self.figures.borrow().iter().find(|(known, _)| *known == measure) {
            return Some(figures.clone());
        }
        let start = if matches!(measure, Measure::Rows | Measure::Count(_)) { 0 } else { NO_VALUE };
        let mut figures = vec![start; self.firsts.row_count() as usize];
        match measure {
            Measure::Rows if self.keys.is_empty() => figures.fill(relation.row_count().into()),
            Measure::Rows => self.group_of_row.iter().for_each(|&group| figures[group as usize] += 1),
            Measure::Count(column) | Measure::Sum(column) | Measure::Min(column) | Measure::Max(column) => {
                relation.scan(column, |row, cell| {
                    let figure = &mut figures[self.group_of_row.get(row as usize).map_or(0, |&group| group as usize)];
                    if !matches!(cell, Cell::Null) {
                        *figure = measure.add(*figure, cell).filter(|&figure| figure != NO_VALUE)?;
                    }
                    Some(())
                })?;
            }
        }
        let figures = Figures::from(figures);
        self.figures.borrow_mut().push((measure, figures.clone()));
        Some(figures)
    }
}

impl Measure {
    #[inline]
    fn add(self, figure: i64, cell: &Cell) -> Option<i64> {
        match (self, cell) {
            (Self::Rows | Self::Count(_), _) => Some(figure + 1),
            (_, &Cell::Integer(value)) if figure == NO_VALUE => Some(value),
            (Self::Sum(_), &Cell::Integer(value)) => figure.checked_add(value),
            (Self::Min(_), &Cell::Integer(value)) => Some(figure.min(value)),
            (Self::Max(_), &Cell::Integer(value)) => Some(figure.max(value)),
            _ => None,
        }
    }
}

pub fn figure(figures: &Figures, group: u32) -> Cell<'static> {
    Some(figures[group as usize]).filter(|&figure| figure != NO_VALUE).into()
}
