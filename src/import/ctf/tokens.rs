//! The tokens of TSDL, which are nearly those of C (CTF 1.8, appendix C.1).

use super::schema::Parsed;

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    pub rest: &'a str,
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_')
}

/// Decimal, hexadecimal or octal, with any sign and suffix.
pub fn number(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|magnitude| sign * i128::from(magnitude))
}

/// The text of a string literal. Any other token stays as it is.
pub fn unquote(token: &str) -> String {
    let Some(inside) = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return token.into() };
    let (mut rest, mut bytes) = (inside.as_bytes(), Vec::new());
    while let Some(&first) = rest.first() {
        let (byte, length) = match rest {
            [b'\\', b'x' | b'X', digits @ ..] => code(digits, 16, 2, 2),
            [b'\\', b'0'..=b'7', ..] => code(&rest[1..], 8, 3, 1),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (*other, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The byte that an escape such as `\x20` or `\040` stands for, and the escape's length with the `lead` before its digits.
fn code(text: &[u8], radix: u32, most_digits: usize, lead: usize) -> (u8, usize) {
    let digits = text.iter().take(most_digits).map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, length) = digits.fold((0, lead), |(value, length), digit| (value * radix + digit, length + 1));
    (value as u8, length)
}

impl<'a> Tokens<'a> {
    /// The next token, or nothing at the end. A path with dots is one word.
    pub fn peek(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\0');
            let end = match self.rest.as_bytes() {
                [b'/', b'*', ..] => "*/",
                [b'/', b'/', ..] => "\n",
                _ => break,
            };
            self.rest = self.rest[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
        let bytes = self.rest.as_bytes();
        let length = match bytes {
            [quote @ (b'"' | b'\''), ..] => {
                let mut is_escaped = true;
                let ends = |byte: &u8| {
                    let ends = byte == quote && !is_escaped;
                    is_escaped = *byte == b'\\' && !is_escaped;
                    ends
                };
                bytes.iter().position(ends).map_or(bytes.len(), |quote| quote + 1)
            }
            [b':', b'=', ..] => 2,
            [b'.', b'.', b'.', ..] => 3,
            _ => {
                let in_word = |at: usize| match bytes[at] {
                    b'.' => bytes.get(at + 1) != Some(&b'.'),
                    byte => byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii(),
                };
                (0..bytes.len()).take_while(|&at| in_word(at)).count().max(1).min(bytes.len())
            }
        };
        &self.rest[..length]
    }

    pub fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    pub fn take(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    pub fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { Err(token) }
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        if is_word(self.peek()) { Ok(self.next()) } else { Err("a name") }
    }

    /// A word, a number with its sign, or the text of a string.
    pub fn value(&mut self) -> String {
        let sign = if !self.take("+") && self.take("-") { "-" } else { "" };
        format!("{sign}{}", unquote(self.next()))
    }

    pub fn number(&mut self) -> Parsed<i128> {
        number(&self.value()).ok_or("a number")
    }
}
