//! Tells what a token of SQL is, for the modules that rewrite statements.

use tracedrop_protocol::sql_text::{Token, TokenKind};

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
