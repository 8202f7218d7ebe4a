//! Reads a [`Formula`] from the tokens of a query.

use tracedrop_base::table::{Cell, Value};
use tracedrop_protocol::sql_text::{Token, TokenKind};

use crate::formula::{Formula, Operation};
use crate::lookup::IdJoin;
use crate::plan::Operator;
use crate::select_text::{Source, subquery_length};
use crate::words::{is_keyword, is_name};

/// A longer formula is left to SQLite, which bounds the depth of recursion here.
const MOST_TOKENS: usize = 100;
/// By precedence, the loosest first. An operator of two characters is two tokens.
const LEVELS: [&[(&[&str], Operation)]; 3] = [
    &[
        (&["<", "="], Operation::Compare(Operator::AtMost)),
        (&[">", "="], Operation::Compare(Operator::AtLeast)),
        (&["<"], Operation::Compare(Operator::Below)),
        (&[">"], Operation::Compare(Operator::Above)),
    ],
    &[(&["+"], Operation::Add), (&["-"], Operation::Subtract)],
    &[(&["*"], Operation::Multiply), (&["/"], Operation::Divide), (&["%"], Operation::Remainder)],
];

pub struct FormulaReader<'a> {
    /// The whole statement.
    pub sql: &'a str,
    pub source: &'a Source<'a>,
    pub joins: &'a [IdJoin<'a>],
    /// Whether a subquery means the same on its own, since the statement has no `WITH` to give names other meanings.
    pub takes_subqueries: bool,
}

impl FormulaReader<'_> {
    /// The formula that `code` starts with, and its number of tokens. What comes before must bind more loosely than `<`.
    pub fn read(&self, code: &[Token]) -> Option<(Formula, usize)> {
        let start = &code[..code.len().min(MOST_TOKENS)];
        let mut rest = start;
        let formula = self.level(0, &mut rest)?;
        let length = start.len() - rest.len();
        let binds_loosely = |next: &Token| {
            [",", ")", "=", "!"].contains(&next.text) || is_name(next) && !is_keyword(next, "collate escape")
        };
        let table = self.source.table;
        let is_known = formula.plain_column(table).is_some()
            || formula.columns(table).iter().all(|column| column.seldom_repeats());
        (is_known && code.get(length).is_none_or(binds_loosely)).then_some((formula, length))
    }

    /// The formula that is all of `code`.
    pub fn read_all(&self, code: &[Token]) -> Option<Formula> {
        self.read(code).filter(|(_, length)| *length == code.len()).map(|(formula, _)| formula)
    }

    /// The column of a joined table that the first three tokens name.
    pub fn looked_up(&self, code: &[Token]) -> Option<Formula> {
        self.joins.iter().find_map(|join| Some(join.lookup(join.partner.named(code.get(..3)?)?)))
    }

    fn level(&self, level: usize, rest: &mut &[Token]) -> Option<Formula> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(rest) };
        let mut formula = self.level(level + 1, rest)?;
        while let Some(&(_, operation)) = operators.iter().find(|(symbols, _)| skip(rest, symbols)) {
            formula = Formula::Binary(operation, Box::new([formula, self.level(level + 1, rest)?]));
        }
        Some(formula)
    }

    fn operand(&self, rest: &mut &[Token]) -> Option<Formula> {
        if let Some(length) = subquery_length(rest) {
            let subquery = rest.split_off(..length)?;
            // On its own, SQLite would take the quoted name of an outer column for a string.
            let stands_alone =
                self.takes_subqueries && subquery.iter().all(|token| token.kind != TokenKind::QuotedName);
            let sql = &self.sql[subquery[0].start..subquery[length - 1].range().end];
            return stands_alone.then(|| Formula::Subquery(sql.to_owned(), Default::default()));
        } else if skip(rest, &["("]) {
            return self.level(0, rest).filter(|_| skip(rest, &[")"]));
        } else if skip(rest, &["cast", "("]) {
            let operand = self.level(0, rest)?;
            let is_whole = skip(rest, &["as", "int", ")"]) || skip(rest, &["as", "integer", ")"]);
            return is_whole.then(|| Formula::Whole(Box::new(operand)));
        }
        let name = rest.split_off(..if rest.get(1).is_some_and(|next| next.text == ".") { 3 } else { 1 })?;
        match name {
            [token] if token.kind == TokenKind::Number => number(token.text).map(Formula::Constant),
            _ => self.source.named(name).map(Formula::Column).or_else(|| self.looked_up(name)),
        }
    }
}

/// Passes over `words`, if they come next.
fn skip(rest: &mut &[Token], words: &[&str]) -> bool {
    let are_next =
        rest.len() >= words.len() && words.iter().zip(*rest).all(|(word, token)| token.text.eq_ignore_ascii_case(word));
    are_next && rest.split_off(..words.len()).is_some()
}

/// SQLite may round a long or fractional literal otherwise than Rust does, so those are left to it.
fn number(text: &str) -> Option<Value> {
    let is_exact = |real: &f64| real.fract() == 0.0 && *real <= 1e15 && text.len() < 15;
    text.parse().ok().map(Cell::Integer).or_else(|| text.parse().ok().filter(is_exact).map(Cell::Real))
}
