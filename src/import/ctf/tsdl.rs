//! The C-like language of CTF 1.8's metadata.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::schema::{Block, Integer, Length, Member, Schema, Type, number};

/// Of the text's own nesting. The decoder limits that of types which refer to each other.
const DEEPEST_NESTING: usize = 32;
const MOST_TYPES: usize = 2000;
const LARGEST_ALIGNMENT: u64 = 1 << 20;

/// The error says what was expected, and on which line.
pub fn parse(text: &str) -> Result<Schema, String> {
    let mut parser = Parser { rest: text, named: FxHashMap::default(), depth: 0, named_depth: 0, deepest: 0 };
    let mut schema = Schema::default();
    while !parser.peek().is_empty() {
        if let Err(expected) = parser.top_level(&mut schema) {
            let line = text[..text.len() - parser.rest.len()].matches('\n').count() + 1;
            return Err(format!("its metadata is damaged or cut off: line {line} lacks {expected}"));
        }
    }
    Ok(schema)
}

type Parsed<T> = Result<T, &'static str>;

struct Parser<'a> {
    rest: &'a str,
    /// Aliases, and named structs, variants and enums under `struct NAME` and so on.
    named: FxHashMap<String, Rc<Type>>,
    depth: usize,
    /// Summed over the named types. It bounds how deep a chain of them can be, and so the recursion over one.
    named_depth: usize,
    /// Since the last type was named.
    deepest: usize,
}

fn is_word(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_')
}

/// The last part of a path such as `stream.event.context._len`.
fn field_name(path: &str) -> Rc<str> {
    let name = path.rsplit('.').next().unwrap_or_default();
    name.strip_prefix('_').unwrap_or(name).into()
}

impl<'a> Parser<'a> {
    /// The next token, or nothing at the end. A path with dots is one word.
    fn peek(&mut self) -> &'a str {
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
            [b'"', ..] => {
                let mut is_escaped = true;
                let ends = |byte: &u8| {
                    let ends = *byte == b'"' && !is_escaped;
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
                    b'-' => at == 0,
                    byte => byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii(),
                };
                (0..bytes.len()).take_while(|&at| in_word(at)).count().max(1).min(bytes.len())
            }
        };
        &self.rest[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { Err(token) }
    }

    fn word(&mut self) -> Parsed<&'a str> {
        if is_word(self.peek()) { Ok(self.next()) } else { Err("a name") }
    }

    fn number(&mut self) -> Parsed<i64> {
        number(self.next()).map(|number| number as i64).ok_or("a number")
    }

    fn define(&mut self, name: String, layout: Rc<Type>) -> Parsed<()> {
        self.named_depth += std::mem::take(&mut self.deepest).max(1);
        self.named.insert(name, layout);
        if self.named_depth > MOST_TYPES { Err("an end to its type names") } else { Ok(()) }
    }

    fn top_level(&mut self, schema: &mut Schema) -> Parsed<()> {
        self.deepest = 0;
        match self.peek() {
            kind @ ("trace" | "env" | "clock" | "stream" | "event" | "callsite") => {
                self.next();
                schema.add(kind, self.block()?);
            }
            _ if self.alias()? => {}
            _ => drop(self.layout()?),
        }
        self.expect(";")
    }

    /// Reads a `typealias` or a `typedef`, if one is next.
    fn alias(&mut self) -> Parsed<bool> {
        if self.take("typealias") {
            let layout = self.layout()?;
            self.expect(":=")?;
            let words: Vec<_> = std::iter::from_fn(|| self.word().ok()).collect();
            self.define(words.join(" "), layout)?;
        } else if self.take("typedef") {
            let layout = self.layout()?;
            let (name, layout) = self.declarator(layout)?;
            self.define(name.to_owned(), layout)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn block(&mut self) -> Parsed<Block> {
        let mut block = Block::default();
        self.expect("{")?;
        while !self.take("}") {
            if !self.alias()? {
                let key = self.word()?.to_owned();
                if self.take(":=") {
                    block.types.push((key, self.layout()?));
                } else {
                    self.expect("=")?;
                    block.values.push((key, self.next().trim_matches('"').to_owned()));
                }
            }
            self.expect(";")?;
        }
        Ok(block)
    }

    fn layout(&mut self) -> Parsed<Rc<Type>> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth > DEEPEST_NESTING {
            return Err("an end to its nesting");
        }
        let layout = match self.word()? {
            "integer" => Rc::new(Type::Integer(self.integer(&["size"])?)),
            "floating_point" => Rc::new(Type::Float(self.integer(&["exp_dig", "mant_dig"])?)),
            "string" => {
                if self.peek() == "{" {
                    self.block()?;
                }
                Rc::new(Type::String)
            }
            kind @ ("struct" | "variant" | "enum") => self.compound(kind)?,
            first => self.aliased(first)?,
        };
        self.depth -= 1;
        Ok(layout)
    }

    /// An alias may have several words, as `unsigned long` has, and the last word before a `;` is the field's name.
    fn aliased(&mut self, first: &str) -> Parsed<Rc<Type>> {
        let mut name = first.to_owned();
        loop {
            let before = self.rest;
            let Ok(word) = self.word() else { break };
            let longer = format!("{name} {word}");
            if !is_word(self.peek()) && !self.named.contains_key(&longer) {
                self.rest = before;
                break;
            }
            name = longer;
        }
        self.named.get(&name).cloned().ok_or("a known type")
    }

    /// Its size is the sum of the values of `size_keys`.
    fn integer(&mut self, size_keys: &[&str]) -> Parsed<Integer> {
        let block = self.block()?;
        let size = size_keys.iter().map(|key| block.number(key).unwrap_or(0).clamp(0, 99) as u64).sum();
        let align = block.number("align").map_or(if size % 8 == 0 { 8 } else { 1 }, |align| align as u64);
        if !(1..=64).contains(&size) || !(1..=LARGEST_ALIGNMENT).contains(&align) {
            return Err("a possible size and alignment");
        }
        Ok(Integer {
            size,
            align,
            is_signed: matches!(block.text("signed"), Some("1" | "true" | "TRUE")),
            is_big_endian: block.text("byte_order").filter(|&order| order != "native").map(|order| order != "le"),
            is_text: size == 8 && block.text("encoding").is_some_and(|encoding| encoding != "none"),
            is_clock: block.text("map").is_some(),
        })
    }

    fn compound(&mut self, kind: &str) -> Parsed<Rc<Type>> {
        let name = self.word().ok().map(|name| format!("{kind} {name}"));
        let mut tag = None;
        if self.take("<") {
            tag = Some(field_name(self.word()?));
            self.expect(">")?;
        }
        let container = if self.take(":") { Some(self.layout()?) } else { self.named.get("int").cloned() };
        if !self.take("{") {
            let known = name.and_then(|name| self.named.get(&name)).ok_or("a known type")?;
            return Ok(match (&**known, tag) {
                (Type::Variant { members, .. }, Some(tag)) => Rc::new(Type::Variant { tag, members: members.clone() }),
                _ => known.clone(),
            });
        }
        let layout = Rc::new(match (kind, container.as_deref()) {
            ("enum", Some(&Type::Integer(integer))) => self.labels(integer)?,
            ("enum", _) => return Err("an enum's integer type"),
            ("variant", _) => Type::Variant { tag: tag.unwrap_or_default(), members: self.members()?.into() },
            _ => {
                let members = self.members()?;
                let mut align = members.iter().map(|member| member.layout.align()).max().unwrap_or(1);
                if self.take("align") {
                    self.expect("(")?;
                    align = align.max((self.number()? as u64).min(LARGEST_ALIGNMENT));
                    self.expect(")")?;
                }
                Type::Struct { members, align }
            }
        });
        name.map_or(Ok(()), |name| self.define(name, layout.clone()))?;
        Ok(layout)
    }

    fn labels(&mut self, integer: Integer) -> Parsed<Type> {
        let (mut labels, mut next) = (Vec::new(), 0_i64);
        while !self.take("}") {
            let label = Some(self.next()).filter(|label| !label.is_empty()).ok_or("}")?.trim_matches('"');
            let first = if self.take("=") { self.number()? } else { next };
            let last = if self.take("...") { self.number()? } else { first };
            labels.push((label.strip_prefix('_').unwrap_or(label).into(), first..=last));
            next = last.wrapping_add(1);
            self.take(",");
        }
        Ok(Type::Enum(integer, labels))
    }

    fn members(&mut self) -> Parsed<Vec<Member>> {
        let mut members = Vec::new();
        while !self.take("}") {
            if !self.alias()? {
                let layout = self.layout()?;
                while self.peek() != ";" {
                    let (name, layout) = self.declarator(layout.clone())?;
                    members.push(Member { name: field_name(name), layout });
                    self.take(",");
                }
            }
            self.expect(";")?;
        }
        Ok(members)
    }

    /// A name, with the lengths that make its type an array.
    fn declarator(&mut self, item: Rc<Type>) -> Parsed<(&'a str, Rc<Type>)> {
        let (name, mut lengths) = (self.word()?, Vec::new());
        while lengths.len() < DEEPEST_NESTING && self.take("[") {
            let length = self.word()?;
            lengths.push(
                number(length).map_or_else(|| Length::Field(field_name(length)), |count| Length::Fixed(count as u64)),
            );
            self.expect("]")?;
            self.deepest += 1;
        }
        Ok((name, lengths.into_iter().rfold(item, |item, length| Rc::new(Type::Array { item, length }))))
    }
}
