//! Cuts SQL into tokens: enough to colour it, to split its statements and to find a name in it.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A keyword or a bare name.
    Word,
    QuotedName,
    Text,
    Number,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, TokenKind::Space | TokenKind::Comment)
    }

    pub fn unquoted(&self) -> String {
        if !matches!(self.kind, TokenKind::QuotedName | TokenKind::Text) {
            return self.text.to_owned();
        }
        let (open, rest) = self.text.split_at(1);
        rest.strip_suffix(if open == "[" { "]" } else { open }).unwrap_or(rest).replace(&open.repeat(2), open)
    }
}

/// Every byte is in one token. A quote or comment that is not closed runs to the end.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &sql[start..];
        let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_$".contains(letter) || !letter.is_ascii();
        let span = |belongs: &dyn Fn(char) -> bool| rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
        let through = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let quoted = |quote: &str| {
            let mut end = through(1, quote);
            while rest[end..].starts_with(quote) {
                end = through(end + 1, quote);
            }
            end
        };
        let (kind, length) = match rest.chars().next()? {
            first if first.is_ascii_whitespace() => (TokenKind::Space, span(&|letter| letter.is_ascii_whitespace())),
            '-' if rest.starts_with("--") => (TokenKind::Comment, span(&|letter| letter != '\n')),
            '/' if rest.starts_with("/*") => (TokenKind::Comment, through(2, "*/")),
            '\'' => (TokenKind::Text, quoted("'")),
            '"' | '`' => (TokenKind::QuotedName, quoted(&rest[..1])),
            '[' => (TokenKind::QuotedName, through(1, "]")),
            '0'..='9' => (TokenKind::Number, span(&|letter| is_in_word(letter) || letter == '.')),
            first if is_in_word(first) => (TokenKind::Word, span(&is_in_word)),
            _ => (TokenKind::Symbol, 1),
        };
        start += length;
        Some(Token { kind, text: &rest[..length], start: start - length })
    })
}

/// Where each statement is, without its semicolon.
pub fn statements(sql: &str) -> Vec<Range<usize>> {
    let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
    let statements = code.split(|token| token.text == ";");
    statements.filter_map(|tokens| Some(tokens.first()?.start..tokens.last()?.range().end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn semicolons_in_quotes_and_comments_end_nothing() {
        let sql = "a 'it''s;' [;] -- ;\n é;; /* ; */ \"b;\"\"\" `;` ; 'open;";
        let found: Vec<_> = statements(sql).into_iter().map(|place| &sql[place]).collect();
        assert_eq!(found, ["a 'it''s;' [;] -- ;\n é", "\"b;\"\"\" `;`", "'open;"]);
        assert_eq!(tokens("'it''s'").next().unwrap().unquoted(), "it's");
    }
}
