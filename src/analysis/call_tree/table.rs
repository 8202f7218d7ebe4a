//! A call tree as the rows of a grid. A row's children are merged when it is opened.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_model::{CallFigures, for_each_in_batches};
use tracedrop_protocol::call_tree::TreeShape;
use tracedrop_protocol::hotspots::{Group, Grouping, Subject, file_name};
use tracedrop_protocol::profile::Weighting;

use super::columns::{self, Field};
use super::{Calls, FunctionWeights, Node, View};
use crate::names::full_name;
use crate::profile::Costs;

pub struct CallTable {
    calls: Rc<Calls>,
    shape: TreeShape,
    fields: Vec<Field>,
    columns: Vec<ColumnInfo>,
    whole: f64,
    top_rows: usize,
    rows: RefCell<Vec<Row>>,
}

struct Row {
    parent: Option<u32>,
    title: Title,
    own: f64,
    /// `None` where it would mean nothing, as for a caller in a bottom-up table.
    total: Option<f64>,
    count: u64,
    /// Only a bottom-up table of samples has them, and other tables may have millions of rows.
    costs: Option<Box<Costs>>,
    below: Below,
}

enum Title {
    Frame(u32),
    Group(Box<Group>),
}

enum Below {
    Nothing,
    /// Of the row's group.
    Functions,
    /// Of the row's function, within its group.
    Callers,
    Children(Box<Node>),
    Made(Range<usize>),
}

impl CallTable {
    pub fn bottom_up(calls: Rc<Calls>, grouping: Grouping) -> Self {
        let shape = TreeShape { inverted: true, ..TreeShape::default() };
        Self::new(columns::bottom_up(&calls, grouping), calls, shape, |table| match grouping {
            Grouping::Function => table.spending_functions(None, None),
            Grouping::Thread => table.threads(),
            Grouping::Module => table.groups(|frame| Group::Module(table.place(frame).module.map(Into::into))),
            Grouping::File => table.groups(|frame| Group::File(table.place(frame).file.map(Into::into))),
        })
    }

    /// Every function, the heaviest in total first.
    pub fn functions(calls: Rc<Calls>) -> Self {
        Self::new(columns::functions(&calls), calls, TreeShape::default(), |table| {
            let mut functions = Vec::from_iter(table.calls.ranked());
            functions.sort_by(|(_, a), (_, b)| b.total.total_cmp(&a.total));
            functions.into_iter().map(|(frame, weights)| Row::of_function(None, frame, weights)).collect()
        })
    }

    /// Every function, the heaviest by self weight first.
    pub fn top_functions(calls: Rc<Calls>) -> Self {
        Self::new(columns::top_functions(&calls), calls, TreeShape::default(), |table| {
            table.calls.ranked().map(|(frame, weights)| Row::of_function(None, frame, weights)).collect()
        })
    }

    pub fn tree(calls: Rc<Calls>, shape: TreeShape) -> Self {
        Self::new(columns::tree(&calls, &shape), calls, shape, |table| {
            if let Some((counted, focus)) = table.calls.counted().zip(table.shape.focus.as_ref()) {
                let relatives = table.calls.find(focus).map(|frame| counted.relatives(frame, table.shape.inverted));
                let row = |(frame, CallFigures { calls, own, total, .. })| {
                    Row::of_function(
                        None,
                        frame,
                        FunctionWeights { own, total, own_count: calls, ..Default::default() },
                    )
                };
                return relatives.into_iter().flatten().map(row).collect();
            }
            let mut view = View::new(&table.calls, &table.shape);
            let mut top = view.root();
            if let Some(focus) = table.shape.focus.is_some().then(|| view.children(&mut top, |_, _| true).0.pop()) {
                let Some(focus) = focus else { return Vec::new() };
                top = focus;
            }
            table.children_of(None, top)
        })
    }

    fn new(
        columns: Vec<(Field, ColumnInfo)>,
        calls: Rc<Calls>,
        shape: TreeShape,
        top: impl FnOnce(&Self) -> Vec<Row>,
    ) -> Self {
        // With a unit it is no part of the key that keeps a row open, which its title is enough for.
        let subject = ColumnInfo { unit: Unit::Bytes, ..ColumnInfo::hidden("Subject") };
        let (fields, columns) = columns.into_iter().chain([(Field::Subject, subject)]).unzip();
        let table = Self { whole: calls.total(), calls, shape, fields, columns, top_rows: 0, rows: RefCell::default() };
        let rows = top(&table);
        Self { top_rows: rows.len(), rows: rows.into(), ..table }
    }

    fn place(&self, frame: u32) -> super::Place<'_> {
        self.calls.place(frame)
    }

    /// The functions of a group that have any self weight.
    fn spending_functions(&self, parent: Option<u32>, group: Option<&Group>) -> Vec<Row> {
        let (calls, ranges) = (&self.calls, self.calls.ranges_of(group));
        let mut costs = vec![Costs::default(); calls.breakdown.as_ref().map_or(0, |_| calls.frame_count())];
        for_each_in_batches(calls.breakdown.iter().flat_map(|breakdown| breakdown.own.parts()), |(call, own)| {
            if ranges.iter().any(|range| range.contains(&call)) {
                costs[calls.frame_of(call) as usize] += own;
            }
        });
        let mut functions = calls.ranked_in(&ranges);
        functions.retain(|&(frame, weights)| weights.own_count > 0 && calls.is_in(frame, group));
        let row = |(frame, weights): (u32, FunctionWeights)| Row {
            costs: costs.get(frame as usize).copied().map(Box::new),
            below: if weights.has_callers { Below::Callers } else { Below::Nothing },
            ..Row::of_function(parent, frame, weights)
        };
        functions.into_iter().map(row).collect()
    }

    fn groups(&self, group_of: impl Fn(u32) -> Group) -> Vec<Row> {
        let functions = self.spending_functions(None, None).into_iter();
        sum_by_group(functions.filter_map(|row| Some((group_of(row.frame()?), row.own, row.count, row.costs()))))
    }

    fn threads(&self) -> Vec<Row> {
        let calls = &self.calls;
        sum_by_group(calls.thread_ranges().filter_map(|range| {
            let inside = range.start + 1..range.end;
            let weights = calls.among(inside.clone()).map(|(id, call)| (call.own, calls.own_count(id, &call).into()));
            let (own, count) = weights.reduce(|sum: (f64, u64), more| (sum.0 + more.0, sum.1 + more.1))?;
            Some((Group::Thread(calls.frame(calls.frame_of(range.start))), own, count, self.costs_of(inside)))
        }))
    }

    fn costs_of(&self, calls: impl Iterator<Item = u32>) -> Costs {
        let mut costs = Costs::default();
        if let Some(breakdown) = &self.calls.breakdown {
            calls.filter_map(|call| breakdown.own.of(call)).for_each(|own| costs += own);
        }
        costs
    }

    fn children_of(&self, parent: Option<u32>, mut node: Node) -> Vec<Row> {
        let mut view = View::new(&self.calls, &self.shape);
        let is_bottom_up = self.shape.inverted && self.shape.focus.is_none();
        let children = view.children_with_own(&mut node);
        let row = |(own, node): (f64, Node)| Row {
            parent,
            title: Title::Frame(node.frame.expect("every child is apart")),
            own,
            total: (!is_bottom_up).then_some(node.weights.total),
            count: node.weights.count,
            costs: is_bottom_up.then(|| self.costs_of(node.weighed_calls()).into()),
            below: if view.has_children(&node) { Below::Children(node.into()) } else { Below::Nothing },
        };
        children.into_iter().map(row).collect()
    }

    fn subject(&self, row: usize) -> Subject {
        let (rows, mut subject) = (self.rows.borrow(), Subject::default());
        for row in std::iter::successors(Some(&rows[row]), |row| Some(&rows[row.parent? as usize])) {
            match &row.title {
                Title::Frame(frame) if self.calls.is_thread(*frame) => {
                    subject.group = Some(Group::Thread(self.calls.frame(*frame)));
                }
                Title::Frame(frame) => subject.frames.push(self.calls.frame(*frame)),
                Title::Group(group) => subject.group = Some(Group::clone(group)),
            }
        }
        subject.frames.reverse();
        subject
    }

    /// Counts and nanoseconds are whole, and other weights stay as they are.
    fn weight(&self, weight: f64, column: usize) -> Cell<'_> {
        let weight = if self.columns[column].unit == Unit::Duration { weight.round() } else { weight };
        if weight.fract() == 0.0 && weight.abs() < 1e18 { Cell::Integer(weight as i64) } else { weight.into() }
    }
}

fn sum_by_group(parts: impl Iterator<Item = (Group, f64, u64, Costs)>) -> Vec<Row> {
    let mut sums = IndexMap::<_, (f64, u64, Costs)>::new();
    for (group, own, count, costs) in parts {
        let sum = sums.entry(group).or_default();
        (sum.0, sum.1) = (sum.0 + own, sum.1 + count);
        sum.2 += costs;
    }
    sums.sort_by(|_, a, _, b| b.0.total_cmp(&a.0));
    let row = |(group, (own, count, costs))| Row {
        parent: None,
        title: Title::Group(Box::new(group)),
        own,
        total: None,
        count,
        costs: Some(Box::new(costs)),
        below: Below::Functions,
    };
    sums.into_iter().map(row).collect()
}

impl Row {
    fn of_function(parent: Option<u32>, frame: u32, weights: FunctionWeights) -> Self {
        let FunctionWeights { own, total, own_count: count, .. } = weights;
        Self { parent, title: Title::Frame(frame), own, total: Some(total), count, costs: None, below: Below::Nothing }
    }

    fn costs(&self) -> Costs {
        self.costs.as_deref().copied().unwrap_or_default()
    }

    fn frame(&self) -> Option<u32> {
        if let Title::Frame(frame) = self.title { Some(frame) } else { None }
    }
}

impl Rows for CallTable {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.top_rows
    }

    fn cell(&self, index: usize, column: usize) -> Cell<'_> {
        let row = &self.rows.borrow()[index];
        let place = || row.frame().map(|frame| self.place(frame)).unwrap_or_default();
        let share = |weight: f64| Cell::from(weight / self.whole);
        match self.fields[column] {
            Field::Title => match &row.title {
                Title::Frame(frame) => full_name(self.calls.text(*frame)).into(),
                Title::Group(group) => group.to_string().into(),
            },
            Field::Own => self.weight(row.own, column),
            Field::OwnShare => share(row.own),
            Field::Total => row.total.map_or(Cell::Null, |total| self.weight(total, column)),
            Field::TotalShare => row.total.map_or(Cell::Null, share),
            Field::Count | Field::Cost(Weighting::Samples) => row.count.into(),
            Field::Cost(weighting) => self.weight(row.costs()[weighting], column),
            // A row with no total is a caller, which accounts for only a part of the calls.
            Field::Calls => {
                let counted = self.calls.counted().zip(row.frame().filter(|_| row.total.is_some()));
                counted.and_then(|(counted, frame)| Some(counted.functions.get(frame as usize)?.calls)).into()
            }
            Field::Module => place().module.into(),
            Field::File => place().file.map(file_name).into(),
            Field::Subject => self.subject(index).to_cell(),
        }
    }

    fn has_children(&self, row: usize) -> bool {
        !matches!(self.rows.borrow()[row].below, Below::Nothing)
    }

    fn children(&self, row: usize) -> Range<usize> {
        let below = std::mem::replace(&mut self.rows.borrow_mut()[row].below, Below::Nothing);
        let (parent, frame) = (Some(row as u32), self.rows.borrow()[row].frame());
        let made = match (below, frame) {
            (Below::Made(range), _) => range,
            (Below::Functions, _) => self.append(self.spending_functions(parent, self.subject(row).group.as_ref())),
            (Below::Callers, Some(frame)) => {
                let ranges = self.calls.ranges_of(self.subject(row).group.as_ref());
                self.append(self.children_of(parent, Node::of_self_weight(&self.calls, frame, &ranges)))
            }
            (Below::Children(node), _) => self.append(self.children_of(parent, *node)),
            _ => return 0..0,
        };
        self.rows.borrow_mut()[row].below = Below::Made(made.clone());
        made
    }
}

impl CallTable {
    fn append(&self, more: Vec<Row>) -> Range<usize> {
        let mut rows = self.rows.borrow_mut();
        let start = rows.len();
        rows.extend(more);
        start..rows.len()
    }
}

impl Calls {
    /// The calls of a group's threads.
    pub(super) fn ranges_of(&self, group: Option<&Group>) -> Vec<Range<u32>> {
        let Some(Group::Thread(title)) = group else { return self.all().into() };
        self.thread_ranges().filter(|range| self.is(self.frame_of(range.start), title)).collect()
    }

    /// Whether the function `frame` can belong to a group.
    pub(super) fn is_in(&self, frame: u32, group: Option<&Group>) -> bool {
        match group {
            Some(Group::Module(module)) => self.place(frame).module == module.as_deref(),
            Some(Group::File(file)) => self.place(frame).file == file.as_deref(),
            _ => true,
        }
    }
}
