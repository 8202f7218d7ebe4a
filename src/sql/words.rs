//! Reads and edits the tokens of SQL, for the modules that rewrite statements.

use std::ops::Range;

use tracedrop_protocol::sql_text::{Token, TokenKind};

/// After one of these, an `AND` no longer joins the terms of a condition.
const OTHER_CLAUSES: &str = "select case group having order limit window join union except intersect set returning";

/// Whether it is one of the space-separated `words`, bare or as a quoted name.
pub fn is(token: &Token, words: &str) -> bool {
    token.kind != TokenKind::Text && words.split(' ').any(|word| token.unquoted().eq_ignore_ascii_case(word))
}

/// As [`is`], but only bare.
pub fn is_keyword(token: &Token, words: &str) -> bool {
    token.kind == TokenKind::Word && words.split(' ').any(|word| token.text.eq_ignore_ascii_case(word))
}

pub fn is_name(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Word | TokenKind::QuotedName)
}

/// The places of the tokens that begin a term of an `ON` or a `WHERE`.
pub fn term_starts(code: &[Token]) -> Vec<usize> {
    #[derive(Default)]
    struct Level {
        is_condition: bool,
        open_betweens: usize,
    }
    let (mut starts, mut level, mut outer) = (Vec::new(), Level::default(), Vec::new());
    for (place, token) in code.iter().enumerate() {
        let starts_term = if token.text == "(" {
            let is_condition = starts.last() == Some(&place);
            outer.push(std::mem::replace(&mut level, Level { is_condition, open_betweens: 0 }));
            is_condition
        } else if token.text == ")" {
            level = outer.pop().unwrap_or_default();
            false
        } else if is_keyword(token, "on where") {
            level = Level { is_condition: true, open_betweens: 0 };
            true
        } else if is_keyword(token, "and") && level.open_betweens > 0 {
            level.open_betweens -= 1;
            false
        } else {
            level.open_betweens += usize::from(is_keyword(token, "between"));
            level.is_condition &= !is_keyword(token, OTHER_CLAUSES);
            level.is_condition && is_keyword(token, "and")
        };
        starts.extend(starts_term.then_some(place + 1));
    }
    starts
}

/// Each token with the number of brackets that are open around it, up to the bracket that closes an earlier one.
pub fn with_depths<'a>(code: &'a [Token<'a>]) -> impl Iterator<Item = (usize, &'a Token<'a>)> + Clone {
    code.iter().scan(0_usize, |open, token| {
        let depth = open.checked_sub(usize::from(token.text == ")"))?;
        *open = depth + usize::from(token.text == "(");
        Some((depth, token))
    })
}

/// A subquery's column that has no alias is named after its text, and a rewrite changes that. Such a name can only
/// be used in quotes, as in `"count(*)"`.
pub fn may_name_an_expression(code: &[Token]) -> bool {
    let is_expression = |token: &Token| {
        token.kind == TokenKind::QuotedName && token.text.contains(|letter| "(+-*/%<>".contains(letter))
    };
    let is_alias = |place: usize| place > 0 && is_keyword(&code[place - 1], "as");
    let joins_by_names = code.iter().any(|token| is_keyword(token, "natural"))
        && code.iter().filter(|token| is_keyword(token, "select")).count() > 1;
    joins_by_names || code.iter().enumerate().any(|(place, token)| is_expression(token) && !is_alias(place))
}

/// New text for some bytes of a statement.
pub struct Edit(Range<usize>, String);

impl Edit {
    /// `tokens` is not empty.
    pub fn replacing(tokens: &[Token], text: impl Into<String>) -> Self {
        Self(tokens[0].start..tokens[tokens.len() - 1].range().end, text.into())
    }

    pub fn after(token: &Token, text: impl Into<String>) -> Self {
        Self(token.range().end..token.range().end, text.into())
    }
}

/// `None` if there are no edits. One that lies within another is dropped, and those at one place keep their order.
pub fn edited(sql: &str, mut edits: Vec<Edit>) -> Option<String> {
    edits.sort_by_key(|Edit(place, _)| (place.start, place.end));
    let (mut rewritten, mut copied) = (String::new(), 0);
    for Edit(place, text) in &edits {
        if let Some(unchanged) = sql.get(copied..place.start) {
            rewritten.extend([unchanged, text]);
            copied = place.end;
        }
    }
    (!edits.is_empty()).then(|| rewritten + &sql[copied..])
}
