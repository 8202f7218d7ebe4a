//! SQLite counts a whole table of its own without visiting the rows, and has no such short cut for a virtual one.

use tracedrop_database::quote;
use tracedrop_model::Trace;
use tracedrop_protocol::sql_text::{Token, TokenKind, tokens};

use crate::relation::Relation;
use crate::tables::TABLES;

/// For `SELECT count(*) FROM table` on one of our tables, a statement that gives the same at once.
pub fn short_cut(sql: &str, trace: &Trace) -> Option<String> {
    let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
    let is = |token: &Token, text: &str| token.text.eq_ignore_ascii_case(text);
    let [select, count, open, star, close, alias @ .., from, table] = &code[..] else { return None };
    let expected = [(select, "select"), (count, "count"), (open, "("), (star, "*"), (close, ")"), (from, "from")];
    if !expected.into_iter().all(|(token, text)| is(token, text)) {
        return None;
    }
    let name = match alias {
        [] => quote(&sql[count.start..close.range().end]),
        [word, name] if is(word, "as") && name.kind == TokenKind::Word => name.text.to_owned(),
        _ => return None,
    };
    let definition = TABLES.iter().find(|ours| is(table, ours.name) && ours.parameters.is_empty())?;
    Some(format!("SELECT {} AS {name}", Relation::load(definition, trace, &[]).ok()?.row_count()))
}
