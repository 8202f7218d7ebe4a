//! Finds the parts of one `SELECT` among a statement's tokens.

use std::ops::Range;

use tracedrop_analysis::tables::Definition;
use tracedrop_protocol::sql_text::Token;

use crate::words::{is, is_keyword, is_name, with_depths};

pub const AFTER_FROM: &str = "where group having order limit";
const JOINING: &str = "join left inner cross natural on using";

/// The number of tokens, with the brackets, of the subquery that `code` starts with.
pub fn subquery_length(code: &[Token]) -> Option<usize> {
    let [open, first, ..] = code else { return None };
    let length = (open.text == "(" && is_keyword(first, "select")).then(|| with_depths(&code[1..]).count() + 2)?;
    (length <= code.len()).then_some(length)
}

/// The tokens in the brackets that follow the first token.
pub fn arguments<'a>(code: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let inside = code.get(2..).filter(|_| code[1].text == "(")?;
    let length = with_depths(inside).count();
    (length < inside.len()).then(|| &inside[..length])
}

pub struct Select<'a> {
    /// From its keyword to its end, or to the `UNION` or the like that follows it.
    pub code: &'a [Token<'a>],
    /// The places of the tokens that are in none of its subqueries. Of each subquery, the opening bracket is here.
    pub own: Vec<usize>,
    pub is_whole_statement: bool,
    /// Whether it is one side of a `UNION` or the like.
    pub is_compound: bool,
}

/// One of our tables in a `FROM`.
pub struct Source<'a> {
    pub table: &'static Definition,
    pub name: &'a Token<'a>,
    pub alias: &'a Token<'a>,
    /// The places in its `SELECT` of the name and the alias.
    pub tokens: Range<usize>,
    /// The names in any `USING`, unless this table is the first, as they then mean another table's columns.
    shared: Vec<&'a Token<'a>>,
}

impl<'a> Select<'a> {
    /// The one whose keyword is at `start`.
    pub fn new(statement: &'a [Token<'a>], start: usize) -> Self {
        const BETWEEN_SELECTS: &str = "union all except intersect";
        let goes_on = |&(depth, token): &(usize, &Token)| depth > 0 || !is_keyword(token, "union except intersect");
        let end = start + with_depths(&statement[start..]).take_while(goes_on).count();
        let code = &statement[start..end];
        let is_compound = statement[..start]
            .last()
            .into_iter()
            .chain(statement.get(end))
            .any(|token| is_keyword(token, BETWEEN_SELECTS));
        let next = |&place: &usize| {
            Some(place + subquery_length(&code[place..]).unwrap_or(1)).filter(|&next| next < code.len())
        };
        let own = std::iter::successors(Some(0), next).collect();
        Self { code, own, is_whole_statement: code.len() == statement.len(), is_compound }
    }

    /// How many of its own tokens are among these keywords.
    pub fn count(&self, words: &str) -> usize {
        self.own.iter().filter(|&&place| is_keyword(&self.code[place], words)).count()
    }

    /// Whether the token at `place` is the name of a function, or a keyword before a bracket that is no subquery.
    pub fn is_call(&self, place: usize) -> bool {
        let rest = &self.code[place + 1..];
        is_name(&self.code[place])
            && rest.first().is_some_and(|open| open.text == "(")
            && subquery_length(rest).is_none()
    }

    /// The places for which [`Self::is_call`].
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        self.own.iter().copied().filter(|&place| self.is_call(place))
    }

    /// The place of a keyword that is in no brackets.
    pub fn clause(&self, keyword: &str) -> Option<usize> {
        with_depths(self.code).position(|(depth, token)| depth == 0 && is_keyword(token, keyword))
    }

    /// Those of its tables that are ours, and for which no `LEFT JOIN` makes up rows.
    pub fn sources(&self, tables: &'static [Definition]) -> Vec<Source<'a>> {
        let code = self.code;
        let outside = with_depths(code).enumerate().filter(|(_, (depth, _))| *depth == 0).map(|(place, _)| place);
        let from = outside.skip_while(|&place| !is_keyword(&code[place], "from"));
        let before_tables = from
            .take_while(|&place| !is_keyword(&code[place], AFTER_FROM))
            .filter(|&place| code[place].text == "," || is_keyword(&code[place], "from join"));
        let usings = self.own.iter().filter(|&&place| is_keyword(&code[place], "using"));
        let shared: Vec<_> =
            usings.flat_map(|&place| code[place..].iter().take_while(|token| token.text != ")")).collect();
        let most = match (self.count("from"), self.count("left natural")) {
            (1, 0) => usize::MAX,
            (1, _) => 1,
            _ => 0,
        };
        let sources = before_tables.take(most).enumerate().filter_map(|(number, place)| {
            Source::read(tables, code, place + 1, if number == 0 { Vec::new() } else { shared.clone() })
        });
        sources.collect()
    }
}

impl<'a> Source<'a> {
    fn read(
        tables: &'static [Definition],
        code: &'a [Token<'a>],
        start: usize,
        shared: Vec<&'a Token<'a>>,
    ) -> Option<Self> {
        let (name, after) = code[start..].split_first()?;
        let table = tables.iter().find(|table| is(name, table.name) && table.parameters.is_empty())?;
        let ends = |rest: &[Token]| {
            rest.first()
                .is_none_or(|next| next.text == "," || is_keyword(next, AFTER_FROM) || is_keyword(next, JOINING))
        };
        // Any other token may make the name that of a schema, as in `slice.t`, or give the table an alias that we miss.
        let (alias, length) = match after {
            rest if ends(rest) => (name, 1),
            [word, alias, rest @ ..] if is(word, "as") && ends(rest) => (alias, 3),
            [alias, rest @ ..] if is_name(alias) && ends(rest) => (alias, 2),
            _ => return None,
        };
        Some(Self { table, name, alias, tokens: start..start + length, shared })
    }

    pub fn is_called(&self, name: &Token) -> bool {
        name.unquoted().eq_ignore_ascii_case(&self.alias.unquoted())
    }

    pub fn column(&self, name: &Token) -> Option<usize> {
        let is_shared = self.shared.iter().any(|shared| shared.unquoted().eq_ignore_ascii_case(&name.unquoted()));
        self.table.columns.iter().position(|column| is(name, &column.name) && !is_shared)
    }

    /// The column that `code` names, as `column` or `alias.column`.
    pub fn named(&self, code: &[Token]) -> Option<usize> {
        match code {
            [name] => self.column(name),
            [table, dot, name] if dot.text == "." && self.is_called(table) => self.column(name),
            _ => None,
        }
    }

    /// Such tables are the long ones.
    pub fn has_times(&self) -> bool {
        self.table.columns.iter().any(|column| column.name == "ts")
    }
}
