//! Keeps joins on `arg()` from being quadratic.
//!
//! SQLite tells a virtual table only about constraints on its columns, so it answers `arg(a.id, 'x') = arg(b.id, 'x')`
//! by trying every pair. Two additions to a statement's text change its plan, and neither changes its result:
//!
//! - Such a condition is followed by `AND a.id MATCH arg_hint('x', arg(b.id, 'x'))`. As an expression that is always
//!   true. As a constraint it has our table look the rows up in an [`crate::arg_index::ArgIndex`], and the user's own
//!   condition then decides on each.
//! - A subquery whose `arg(id, 'x') AS name` is joined on gets `LIMIT -1`. SQLite then does not flatten it into the
//!   join (<https://sqlite.org/optoverview.html#subquery_flattening>), and makes an automatic index of its rows.

use rusqlite::{Connection, Error};
use tracedrop_base::table::Cell;
use tracedrop_database::cell;
use tracedrop_protocol::sql_text::{Token, TokenKind, tokens};

use crate::arg::PURE_FUNCTION;
use crate::arg_index::loose_hash;
use crate::cursor::Output;
use crate::words::{Edit, edited, is_keyword, is_name, term_starts, with_depths};

/// What may follow the condition of an `ON` or a `WHERE`, or one of its terms.
const AFTER_TERM: &str =
    "and or where group order limit window union except intersect join left right full inner cross natural";
/// These bind no tighter than `=`, or make an expression unsafe to evaluate twice.
const NOT_IN_OPERAND: &str = "not is in isnull notnull like glob match regexp between escape collate case select values \
                              with exists random randomblob";

/// What `arg_hint(path, value)` tells a table. It travels as a blob, which no user's `MATCH` has reason to be.
pub struct Hint<'a> {
    pub path: &'a str,
    /// `None` for NULL, which equals nothing.
    pub hash: Option<u32>,
}

impl<'a> Hint<'a> {
    const MARK: &'static [u8] = b"\0arg";

    fn to_bytes(&self) -> Vec<u8> {
        let (is_known, hash) = ([self.hash.is_some().into()], self.hash.unwrap_or(0).to_le_bytes());
        [Self::MARK, &is_known, &hash, self.path.as_bytes()].concat()
    }

    pub fn of(value: &'a Cell) -> Option<Self> {
        let Cell::Blob(bytes) = value else { return None };
        let (&[is_known, ref hash @ ..], path) = bytes.strip_prefix(Self::MARK)?.split_first_chunk::<5>()?;
        Some(Self { path: str::from_utf8(path).ok()?, hash: (is_known == 1).then(|| u32::from_le_bytes(*hash)) })
    }
}

pub fn create_functions(connection: &Connection) -> rusqlite::Result<()> {
    connection.create_scalar_function("arg_hint", 2, PURE_FUNCTION, |call| {
        let (path, value) = (cell(call.get_raw(0)), cell(call.get_raw(1)));
        let hint = Hint { path: &path.text(), hash: (value != Cell::Null).then(|| loose_hash(&value)) };
        Ok(Output(Cell::Blob(hint.to_bytes().into())))
    })?;
    connection.create_scalar_function("match", 2, PURE_FUNCTION, |call| match Hint::of(&cell(call.get_raw(0))) {
        Some(_) => Ok(true),
        None => Err(Error::UserFunctionError("unable to use function MATCH in the requested context".into())),
    })
}

/// The statement with its additions, or `None` if it needs none.
pub fn rewrite(sql: &str) -> Option<String> {
    let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
    let mut additions = Vec::new();
    for start in term_starts(&code) {
        additions.extend(hints(sql, &code[start..]));
    }
    for open in (1..code.len()).filter(|&place| code[place - 1].text == "(" && is_keyword(&code[place], "select")) {
        additions.extend(flattening_barrier(&code, &code[open..]));
    }
    edited(sql, additions)
}

/// Splits off the arithmetic expression that `code` starts with.
fn operand<'a>(code: &'a [Token<'a>]) -> Option<(&'a [Token<'a>], &'a [Token<'a>])> {
    let ends = |&(place, (depth, token)): &(usize, (usize, &Token))| {
        let is_column = place > 0 && code[place - 1].text == ".";
        let is_other_symbol = token.kind == TokenKind::Symbol && !".+-*/%|()".contains(token.text);
        depth == 0 && (is_other_symbol || is_keyword(token, AFTER_TERM) && !is_column)
    };
    let (operand, rest) = code.split_at(with_depths(code).enumerate().take_while(|item| !ends(item)).count());
    let is_plain = !operand.iter().any(|token| is_keyword(token, NOT_IN_OPERAND) || token.text == "?");
    (is_plain && operand.iter().any(is_name)).then_some((operand, rest))
}

/// If `code` starts with a whole term that compares an argument for equality, its hints and where they go.
fn hints(sql: &str, code: &[Token]) -> Option<Edit> {
    let (left, rest) = operand(code)?;
    let signs = rest.iter().take(2).take_while(|token| token.text == "=").count();
    let (right, after) = operand(&rest[signs..]).filter(|_| signs > 0)?;
    if after.first().is_some_and(|next| next.text != ")" && !is_keyword(next, AFTER_TERM)) {
        return None;
    }
    let text = |tokens: &[Token]| Some(&sql[tokens.first()?.start..tokens.last()?.range().end]);
    let hint = |call: &[Token], other: &[Token]| {
        let [function, open, column @ .., comma, path, close] = call else { return None };
        let is_call = is_keyword(function, "arg") && [open.text, comma.text, close.text] == ["(", ",", ")"];
        let is_column = column.iter().all(|token| is_name(token) || token.text == ".");
        let hint = format!(" AND {} MATCH arg_hint({}, {})", text(column)?, path.text, text(other)?);
        (is_call && is_column && path.kind == TokenKind::Text).then_some(hint)
    };
    let hints: String = [hint(left, right), hint(right, left)].into_iter().flatten().collect();
    (!hints.is_empty()).then_some(Edit::after(right.last()?, hints))
}

/// `subquery` starts at its `SELECT`, and is a part of `statement`.
fn flattening_barrier(statement: &[Token], subquery: &[Token]) -> Option<Edit> {
    let inside: Vec<_> = with_depths(subquery).collect();
    let place_of = |word| inside.iter().position(|&(depth, token)| depth == 0 && is_keyword(token, word));
    let mut columns = inside[..place_of("from")?].split(|&(depth, token)| depth == 0 && token.text == ",");
    let is_joined_on = |column: &[(usize, &Token)]| {
        let has_call = column.windows(2).any(|pair| is_keyword(pair[0].1, "arg") && pair[1].1.text == "(");
        has_call && column.last().is_some_and(|(_, alias)| is_name(alias) && is_join_key(statement, &alias.unquoted()))
    };
    (place_of("limit").is_none() && columns.any(is_joined_on)).then_some(Edit::after(inside.last()?.1, " LIMIT -1"))
}

/// Whether `name` is compared with another name, or is in a `USING`.
fn is_join_key(code: &[Token], name: &str) -> bool {
    let is_it = |token: &Token| is_name(token) && token.unquoted().eq_ignore_ascii_case(name);
    (1..code.len()).any(|place| {
        let (before, token, after) = (&code[place - 1], &code[place], &code[place + 1..]);
        if is_keyword(token, "using") {
            return after.iter().take_while(|token| token.text != ")").any(is_it);
        }
        // The other side may be `name` or `table.name`.
        let other = || after.iter().skip_while(|token| token.text == "=").take(3);
        let compares_names =
            token.text == "=" && (is_name(before) || before.text == ")") && other().next().is_some_and(is_name);
        is_keyword(token, "natural") || compares_names && (is_it(before) || other().any(is_it))
    })
}
