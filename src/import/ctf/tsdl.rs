//! TSDL, the C-like language of CTF 1.8's metadata (sections 4 to 8 of the specification, and its appendix C).

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::schema::{
    Choice, Clock, DEEPEST_NESTING, Encoding, EventClass, Length, Location, Member, Number, NumberKind, Parsed, Schema,
    Scope, Shape, StreamClass, Type,
};
use super::tokens::{Tokens, is_word, number, unquote};

/// What an absolute path starts with (section 7.3.2).
const ORIGINS: [(&str, Scope); 6] = [
    ("trace.packet.header.", Scope::PacketHeader),
    ("stream.packet.context.", Scope::PacketContext),
    ("stream.event.header.", Scope::EventHeader),
    ("stream.event.context.", Scope::CommonContext),
    ("event.context.", Scope::SpecificContext),
    ("event.fields.", Scope::Payload),
];
/// As in `const unsigned long long int`.
const MOST_WORDS_IN_NAME: usize = 8;

/// The error says what was expected, and on which line.
pub fn parse(text: &str) -> Result<Schema, String> {
    let schema = Schema { is_version_1: true, ..Schema::default() };
    let mut parser = Parser { tokens: Tokens { rest: text }, schema, scopes: vec![FxHashMap::default()], depth: 0 };
    while !parser.tokens.peek().is_empty() {
        if let Err(expected) = parser.top_level() {
            let line = text[..text.len() - parser.tokens.rest.len()].matches('\n').count() + 1;
            return Err(format!("its metadata is damaged or cut off: line {line} lacks {expected}"));
        }
    }
    Ok(parser.schema)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    schema: Schema,
    /// The types that each open pair of braces has named: aliases, and others under `struct NAME` and so on.
    scopes: Vec<FxHashMap<String, Rc<Type>>>,
    depth: usize,
}

/// The attributes of a `trace`, a `stream`, an `integer` and the like.
#[derive(Default)]
struct Block {
    values: Vec<(String, String)>,
    types: Vec<(String, Rc<Type>)>,
}

impl Block {
    fn text(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    fn number(&self, key: &str) -> Option<i128> {
        number(self.text(key)?)
    }

    fn count(&self, key: &str) -> Option<u64> {
        self.number(key)?.try_into().ok()
    }

    fn layout(&self, key: &str) -> Option<Rc<Type>> {
        self.types.iter().find(|(known, _)| known == key).map(|(_, layout)| layout.clone())
    }

    fn is_big_endian(&self) -> Option<bool> {
        self.text("byte_order").filter(|&order| order != "native").map(|order| order != "le")
    }
}

fn location(path: &str) -> Location {
    let absolute = ORIGINS.iter().find_map(|&(start, scope)| Some((Some(scope), path.strip_prefix(start)?)));
    let (origin, path) = absolute.unwrap_or((None, path));
    Location { origin, path: path.split('.').map(|name| Some(name.into())).collect() }
}

impl<'a> Parser<'a> {
    fn define(&mut self, name: String, layout: Rc<Type>) {
        self.scopes.last_mut().expect("the outermost scope is never closed").insert(name, layout);
    }

    fn named(&self, name: &str) -> Parsed<Rc<Type>> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned().ok_or("a known type")
    }

    fn top_level(&mut self) -> Parsed<()> {
        match self.tokens.peek() {
            kind @ ("trace" | "env" | "clock" | "stream" | "event" | "callsite") => {
                self.tokens.next();
                self.tokens.expect("{")?;
                let block = self.block()?;
                self.add(kind, block)?;
            }
            _ if self.alias()? => {}
            _ => drop(self.layout()?),
        }
        self.tokens.expect(";")
    }

    fn add(&mut self, kind: &str, block: Block) -> Parsed<()> {
        let (schema, id) = (&mut self.schema, block.count("id").unwrap_or(0));
        let name = block.text("name").unwrap_or_default().to_owned();
        match kind {
            "trace" => {
                schema.is_big_endian = block.is_big_endian().unwrap_or(false);
                schema.packet_header = block.layout("packet.header");
            }
            "clock" => {
                let clock = Clock::new(block.number("freq"), block.number("offset_s"), block.number("offset"))?;
                schema.clocks.push((name, clock));
            }
            "stream" => schema.streams.push(StreamClass {
                id,
                clock: None,
                packet_context: block.layout("packet.context"),
                event_header: block.layout("event.header"),
                event_context: block.layout("event.context"),
            }),
            "event" => {
                let (context, payload) = (block.layout("context"), block.layout("fields"));
                schema.events.push(EventClass { id, stream: block.count("stream_id"), name, context, payload });
            }
            "env" => schema.environment.extend(block.values),
            _ => {}
        }
        Ok(())
    }

    /// Reads a `typealias` or a `typedef`, if one is next.
    fn alias(&mut self) -> Parsed<bool> {
        if self.tokens.take("typealias") {
            let layout = self.layout()?;
            let layout = self.dimensions(layout)?;
            self.tokens.expect(":=")?;
            let words = std::iter::from_fn(|| is_in_name(self.tokens.peek()).then(|| self.tokens.next()));
            let name = words.collect::<Vec<_>>().join(" ");
            self.define(name, layout);
        } else if self.tokens.take("typedef") {
            self.declaration()?.into_iter().for_each(|member| self.define(member.name.to_string(), member.layout));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Reads up to and with a `}`, in a scope of its own. `statement` reads those that do not name a type.
    fn statements(&mut self, mut statement: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.scopes.push(FxHashMap::default());
        while !self.tokens.take("}") {
            if !self.alias()? {
                statement(self)?;
            }
            self.tokens.expect(";")?;
        }
        self.scopes.pop();
        Ok(())
    }

    /// After its `{`.
    fn block(&mut self) -> Parsed<Block> {
        let mut block = Block::default();
        self.statements(|parser| {
            if matches!(parser.tokens.peek(), "struct" | "variant" | "enum") {
                return parser.layout().map(drop);
            }
            let key = parser.tokens.word()?.to_owned();
            if parser.tokens.take(":=") {
                block.types.push((key, parser.layout()?));
            } else {
                parser.tokens.expect("=")?;
                block.values.push((key, parser.tokens.value()));
            }
            Ok(())
        })?;
        Ok(block)
    }

    fn layout(&mut self) -> Parsed<Rc<Type>> {
        self.depth += 1;
        if self.depth > DEEPEST_NESTING {
            return Err("an end to its nesting");
        }
        let layout = match self.tokens.word()? {
            kind @ ("integer" | "floating_point") => self.number(kind)?,
            "string" => {
                if self.tokens.take("{") {
                    self.block()?;
                }
                Type::new(Shape::Text(None, Encoding::UTF8), 8)?
            }
            kind @ ("struct" | "variant" | "enum") => self.compound(kind)?,
            first => self.aliased(first)?,
        };
        self.depth -= 1;
        Ok(layout)
    }

    /// An alias may have several words, as `unsigned long` has, and a field's name may follow. The longest alias wins.
    fn aliased(&mut self, first: &str) -> Parsed<Rc<Type>> {
        let (mut name, mut ahead) = (first.to_owned(), self.tokens);
        let mut found = self.named(&name);
        for _ in 1..MOST_WORDS_IN_NAME {
            if !is_in_name(ahead.peek()) {
                break;
            }
            name = format!("{name} {}", ahead.next());
            if let Ok(longer) = self.named(&name) {
                (found, self.tokens) = (Ok(longer), ahead);
            }
        }
        found
    }

    fn number(&mut self, kind: &str) -> Parsed<Rc<Type>> {
        self.tokens.expect("{")?;
        let block = self.block()?;
        let bits = |key| block.count(key).unwrap_or(0);
        let is_signed = block.text("signed").is_some_and(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"));
        let (kind, size) = match kind {
            "integer" => (if is_signed { NumberKind::Signed } else { NumberKind::Unsigned }, bits("size")),
            _ => (NumberKind::Float, bits("exp_dig").saturating_add(bits("mant_dig"))),
        };
        let align = block.count("align").unwrap_or(if size % 8 == 0 { 8 } else { 1 });
        let has_encoding = block.text("encoding").is_some_and(|encoding| !encoding.eq_ignore_ascii_case("none"));
        let number = Number {
            kind,
            size: Some(size),
            is_big_endian: block.is_big_endian(),
            is_character: has_encoding && size == 8 && align == 8,
            // As in `map = clock.monotonic.value`.
            clock: block.text("map").and_then(|path| path.split('.').nth(1)).map(Rc::from),
            ..Number::default()
        };
        Type::new(Shape::Number(number), align)
    }

    fn compound(&mut self, kind: &str) -> Parsed<Rc<Type>> {
        let name = self.tokens.word().ok().map(|name| format!("{kind} {name}"));
        let mut tag = None;
        if self.tokens.take("<") {
            tag = Some(location(self.tokens.word()?));
            self.tokens.expect(">")?;
        }
        let container = if kind == "enum" && self.tokens.take(":") { Some(self.layout()?) } else { None };
        let variant = |selector, choices| Type::new(Shape::Variant { selector, choices, is_optional: false }, 1);
        if !self.tokens.take("{") {
            let known = self.named(&name.unwrap_or_default())?;
            return match (&known.shape, tag) {
                (Shape::Variant { choices, .. }, Some(tag)) => variant(tag, choices.clone()),
                _ => Ok(known),
            };
        }
        let layout = match kind {
            "enum" => {
                let container = container.map_or_else(|| self.named("int"), Ok)?;
                self.labels(&container)?
            }
            "variant" => variant(tag.unwrap_or_default(), self.members()?.into_iter().map(Choice::Named).collect())?,
            _ => {
                let (members, mut align) = (self.members()?, 1);
                if self.tokens.take("align") {
                    self.tokens.expect("(")?;
                    align = self.tokens.number()?.try_into().unwrap_or(0);
                    self.tokens.expect(")")?;
                }
                Type::new(Shape::Struct(members), align)?
            }
        };
        name.into_iter().for_each(|name| self.define(name, layout.clone()));
        Ok(layout)
    }

    fn labels(&mut self, container: &Type) -> Parsed<Rc<Type>> {
        let Shape::Number(number) = &container.shape else { return Err("an enum's integer type") };
        let (mut labels, mut next) = (Vec::new(), 0);
        while !self.tokens.take("}") {
            let label = Some(self.tokens.next()).filter(|label| !label.is_empty()).ok_or("}")?;
            let first = if self.tokens.take("=") { self.tokens.number()? } else { next };
            let last = if self.tokens.take("...") { self.tokens.number()? } else { first };
            labels.push((unquote(label).into(), first..=last));
            next = last + 1;
            self.tokens.take(",");
        }
        Type::new(Shape::Number(Number { labels: labels.into(), ..number.clone() }), container.align)
    }

    fn members(&mut self) -> Parsed<Vec<Member>> {
        let mut members = Vec::new();
        self.statements(|parser| parser.declaration().map(|declared| members.extend(declared)))?;
        Ok(members)
    }

    /// A type and the names that it is given, as in `int count, items[count]`.
    fn declaration(&mut self) -> Parsed<Vec<Member>> {
        let (item, mut members) = (self.layout()?, Vec::new());
        while self.tokens.peek() != ";" {
            let name = self.tokens.word()?.into();
            members.push(Member { name, layout: self.dimensions(item.clone())? });
            self.tokens.take(",");
        }
        Ok(members)
    }

    /// The array of `item` that any lengths in brackets make.
    fn dimensions(&mut self, item: Rc<Type>) -> Parsed<Rc<Type>> {
        let mut lengths = Vec::new();
        while lengths.len() <= DEEPEST_NESTING && self.tokens.take("[") {
            let length = self.tokens.word()?;
            let constant = length.strip_prefix("env.").and_then(|key| self.schema.variable(key)).unwrap_or(length);
            let fixed = number(constant).and_then(|count| count.try_into().ok());
            lengths.push(fixed.map_or_else(|| Length::Field(location(length)), Length::Fixed));
            self.tokens.expect("]")?;
        }
        lengths.into_iter().try_rfold(item, |item, length| match item.shape {
            Shape::Number(Number { is_character: true, .. }) => Type::new(Shape::Text(Some(length), Encoding::UTF8), 8),
            _ => Type::new(Shape::Array(item, length), 1),
        })
    }
}

/// An alias may be named as a pointer is, such as `void *`.
fn is_in_name(token: &str) -> bool {
    is_word(token) || token == "*"
}
