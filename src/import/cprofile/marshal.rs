//! The part of Python's `marshal` format that `pstats` files use, after Python/marshal.c in CPython.
//!
//! It is read as plain data. Code objects, and every other type that a profile has no use for, are refused.

/// The bit of a type code that says that later values may refer to this one.
pub const IS_REFERRED_TO: u8 = 0x80;
const DEEPEST: usize = 8;

/// A plain value, or the start of a container.
#[derive(Clone, Copy)]
pub enum Token<'a> {
    None,
    Number(f64),
    Text(&'a [u8]),
    /// So many values follow.
    Tuple(usize),
    /// Keys and values follow in turn, until a [`Token::DictEnd`].
    Dict,
    DictEnd,
    /// An earlier value, by its number among those that may be referred to.
    Reference(usize),
    /// Python 2 refers to interned strings by numbers of their own.
    Interned(usize),
}

pub struct Reader<'a> {
    /// It is shorter than 4 GB.
    file: &'a [u8],
    rest: &'a [u8],
    /// The offsets of the values that may be referred to, ascending.
    referred_to: Vec<u32>,
    interned: Vec<u32>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, rest: file, referred_to: Vec::new(), interned: Vec::new() }
    }

    pub fn offset(&self) -> u32 {
        (self.file.len() - self.rest.len()) as u32
    }

    /// `offset` is one that the reader has been at.
    pub fn seek(&mut self, offset: u32) {
        self.rest = &self.file[offset as usize..];
    }

    /// The number by which later values may refer to the next one, which has not been read before.
    pub fn next_number(&self) -> Option<usize> {
        (self.rest.first()? & IS_REFERRED_TO != 0).then_some(self.referred_to.len())
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }

    /// A length of one byte or of four.
    fn length(&mut self, is_short: bool) -> Option<usize> {
        if is_short { Some(self.array::<1>()?[0].into()) } else { u32::from_le_bytes(self.array()?).try_into().ok() }
    }

    #[inline(always)]
    pub fn token(&mut self) -> Option<Token<'a>> {
        let (offset, [code]) = (self.offset(), self.array()?);
        if code & IS_REFERRED_TO != 0 {
            note(offset, &mut self.referred_to);
        }
        Some(match code & !IS_REFERRED_TO {
            b'N' => Token::None,
            b'i' => Token::Number(i32::from_le_bytes(self.array()?).into()),
            b'I' => Token::Number(i64::from_le_bytes(self.array()?) as f64),
            b'g' => Token::Number(f64::from_le_bytes(self.array()?)),
            b'l' => Token::Number(self.long()?),
            code @ (b's' | b't' | b'u' | b'a' | b'A' | b'z' | b'Z') => {
                if code == b't' {
                    note(offset, &mut self.interned);
                }
                let length = self.length(matches!(code, b'z' | b'Z'))?;
                Token::Text(self.rest.split_off(..length)?)
            }
            code @ (b'(' | b')') => Token::Tuple(self.length(code == b')')?),
            b'{' => Token::Dict,
            b'0' => Token::DictEnd,
            b'r' => Token::Reference(self.length(false)?),
            b'R' => Token::Interned(self.length(false)?),
            _ => return None,
        })
    }

    fn long(&mut self) -> Option<f64> {
        let signed_length = i32::from_le_bytes(self.array()?);
        let digits = self.rest.split_off(..(signed_length.unsigned_abs() as usize).checked_mul(2)?)?;
        let digits = digits.as_chunks().0.iter().rev().map(|&digit| f64::from(u16::from_le_bytes(digit)));
        Some(digits.fold(0.0, |number, digit| number * 32768.0 + digit).copysign(signed_length.into()))
    }

    /// Calls `read` with the token of the value that `token` is or refers to, and with the reader just after that.
    #[inline(always)]
    pub fn follow<T>(&mut self, token: Token<'a>, read: impl FnOnce(&mut Self, Token<'a>) -> Option<T>) -> Option<T> {
        let offset = match token {
            Token::Reference(number) => *self.referred_to.get(number)?,
            Token::Interned(number) => *self.interned.get(number)?,
            _ => return read(self, token),
        };
        let rest = self.rest;
        self.seek(offset);
        let found = self.token().and_then(|token| read(self, token));
        self.rest = rest;
        found
    }

    /// The next `N` values, if none of them is a container.
    #[inline]
    pub fn plain_values<const N: usize>(&mut self) -> Option<[Token<'a>; N]> {
        let mut values = [Token::None; N];
        for value in &mut values {
            let token = self.token()?;
            *value = self.follow(token, |_, token| Some(token))?;
            matches!(value, Token::None | Token::Number(_) | Token::Text(_)).then_some(())?;
        }
        Some(values)
    }

    /// Moves past the rest of the value that starts with `token`.
    pub fn skip(&mut self, token: Token<'a>, depth: usize) -> Option<()> {
        match token {
            Token::Tuple(_) | Token::Dict if depth == DEEPEST => None,
            Token::Tuple(length) => (0..length).try_for_each(|_| self.token().and_then(|it| self.skip(it, depth + 1))),
            Token::Dict => loop {
                match self.token()? {
                    Token::DictEnd => return Some(()),
                    token => self.skip(token, depth + 1)?,
                }
            },
            Token::DictEnd => None,
            _ => self.follow(token, |_, _| Some(())),
        }
    }
}

/// A value is read again whenever it is referred to, and is listed only the first time.
#[inline]
fn note(offset: u32, offsets: &mut Vec<u32>) {
    if offsets.last().is_none_or(|&last| last < offset) {
        offsets.push(offset);
    }
}
