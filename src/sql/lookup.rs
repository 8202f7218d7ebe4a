//! Turns a join by id into look-ups in a formula, so that its rows can be merged like those of one table.
//!
//! In `FROM slice c JOIN slice p ON p.id = c.parent_id`, each `c` has at most one `p`. So `p.name` can be a hidden
//! column of `c`, and all that remains of the join is the condition that there is such a row.

use std::cell::Cell as Shared;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use tracedrop_analysis::tables::{Column, Kind, Order};
use tracedrop_base::table::Cell;
use tracedrop_protocol::sql_text::Token;
use tracedrop_trace::Trace;

use crate::formula::{Formula, Operation};
use crate::plan::Operator;
use crate::relation::Relation;
use crate::select_text::{AFTER_FROM, Select, Source};
use crate::words::is_keyword;

/// A column of the row whose id is in a column of the row at hand.
#[derive(Clone)]
pub struct Lookup {
    /// The column of the table at hand.
    key: usize,
    /// A table keeps its groups and they keep their formulas, so this is a copy, which keeps neither.
    target: Rc<Relation>,
    id: usize,
    column: usize,
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        (self.key, self.column) == (other.key, other.column) && self.target.has_rows_of(&other.target)
    }
}

impl fmt::Debug for Lookup {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} by column {}", self.column().name, self.key)
    }
}

impl Lookup {
    pub fn column(&self) -> &'static Column {
        &self.target.definition.columns[self.column]
    }

    /// The id as an integer, and the row that has it.
    #[inline]
    fn partner(&self, near: &Shared<usize>, id: &Cell) -> Option<(i64, u32)> {
        let id = match id {
            Cell::Integer(id) => *id,
            Cell::Null => return None,
            other => other.integer().filter(|&id| other.real() == Some(id as f64))?,
        };
        Some((id, self.target.row_with_id(near, self.id, id)?))
    }

    pub fn cell(&self, relation: &Relation, near: &Shared<usize>, row: u32) -> Cell<'_> {
        let there = Shared::new(0);
        let partner = self.partner(&there, &relation.cell_near(near, row, self.key));
        partner.map_or(Cell::Null, |(_, partner)| self.target.cell_near(&there, partner, self.column))
    }

    /// `read` is [`Relation::cells`] or [`Relation::marks`].
    pub fn read<'a>(
        &'a self,
        relation: &Relation,
        rows: &[u32],
        read: fn(&'a Relation, &[u32], usize) -> Vec<Cell<'a>>,
    ) -> Vec<Cell<'a>> {
        let near = Shared::new(0);
        let ids = relation.cells(rows, self.key);
        if self.column == self.id {
            return ids.iter().map(|id| self.partner(&near, id).map(|(id, _)| id).into()).collect();
        }
        let partners: Vec<_> = ids.iter().map(|id| self.partner(&near, id).map(|(_, row)| row)).collect();
        let mut found = Vec::with_capacity(rows.len());
        found.extend(partners.iter().flatten());
        let cells = read(&self.target, &found, self.column);
        if cells.len() == rows.len() {
            return cells;
        }
        let mut cells = cells.into_iter();
        partners.iter().map(|partner| partner.and_then(|_| cells.next()).unwrap_or(Cell::Null)).collect()
    }
}

pub struct IdJoin<'a> {
    pub partner: &'a Source<'a>,
    /// The tokens of the `SELECT` that name the partner with its alias, and those of the condition after `ON`.
    pub table: Range<usize>,
    pub condition: Range<usize>,
    id: Lookup,
}

impl IdJoin<'_> {
    pub fn lookup(&self, column: usize) -> Formula {
        Formula::Lookup(Lookup { column, ..self.id.clone() })
    }

    /// 1 or NULL.
    pub fn has_partner(&self) -> Formula {
        let sides = [self.lookup(self.id.id), Formula::Constant(Cell::Integer(0))];
        Formula::Binary(Operation::Compare(Operator::AtLeast), Box::new(sides))
    }
}

/// The joins that find one of `others` by an id in `source`, or `None` if there are none.
pub fn id_joins<'a>(
    select: &Select,
    source: &Source,
    others: &'a [Source<'a>],
    trace: &Trace,
) -> Option<Vec<IdJoin<'a>>> {
    // In an inner loop, SQLite would try each group in turn where the join had an index.
    if !select.is_whole_statement || select.count("left natural using cross") > 0 {
        return None;
    }
    // A short table needs none of this, as few rows are left once they are merged by its id.
    let partners = others.iter().filter(|other| other.has_times() && other.tokens != source.tokens);
    let joins = partners.filter(|partner| is_only_named_in_full(select, source, partner)).filter_map(|partner| {
        let id = partner.table.columns.iter().position(|column| column.order == Order::Id)?;
        let (condition, key) = conditions(select).find_map(|condition| {
            let code = &select.code[condition.clone()];
            let (left, right) = code.split_at(code.iter().position(|token| token.text == "=")?);
            let key = |id_side: &[Token], key_side| {
                (id_side.len() == 3 && partner.named(id_side)? == id).then(|| source.named(key_side))?
            };
            Some((condition, key(left, &right[1..]).or_else(|| key(&right[1..], left))?))
        })?;
        let target = Rc::new(Relation::in_place(partner.table, trace, &[])?.ok()?.without_indexes());
        let join =
            IdJoin { partner, table: partner.tokens.clone(), condition, id: Lookup { key, target, id, column: id } };
        (source.table.columns[key].kind == Kind::Integer).then_some(join)
    });
    Some(Vec::from_iter(joins)).filter(|joins| !joins.is_empty())
}

/// The places of the tokens of each `ON`.
fn conditions<'a>(select: &'a Select) -> impl Iterator<Item = Range<usize>> + 'a {
    let ends = |token: &Token| token.text == "," || is_keyword(token, AFTER_FROM) || is_keyword(token, "join inner");
    let starts = select.own.iter().filter(|&&place| is_keyword(&select.code[place], "on")).map(|place| place + 1);
    starts.map(move |start| start..start + select.code[start..].iter().take_while(|token| !ends(token)).count())
}

/// Whether each use of `partner` is one of the `SELECT`'s own, in the form `alias.column`. Only those are replaced.
fn is_only_named_in_full(select: &Select, source: &Source, partner: &Source) -> bool {
    !source.is_called(partner.alias)
        && (1..select.code.len()).all(|place| {
            let (before, token, next) = (&select.code[place - 1], &select.code[place], select.code.get(place + 1));
            if next.is_some_and(|next| next.text == ".") {
                let is_own = select.own.binary_search(&place).is_ok() && before.text != ".";
                !partner.is_called(token)
                    || is_own && select.code.get(place..place + 3).and_then(|name| partner.named(name)).is_some()
            } else if token.text == "*" {
                before.text != "," && !is_keyword(before, "select distinct all")
            } else {
                // A bare name that both tables have means neither, as it would be ambiguous.
                before.text == "." || partner.column(token).is_none() || source.column(token).is_some()
            }
        })
}
