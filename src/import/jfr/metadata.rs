//! The types that a chunk declares, in a tree of elements that is much like XML (MetadataReader.java).

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Text};

const DEEPEST: usize = 16;

/// How a value of a class is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Integer,
    Bytes(usize),
    Text,
    Fields,
    /// Fields that are all integers or keys, as those of a frame are, and so can be passed over by counting.
    IntegerFields,
}

pub struct Class {
    pub name: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub class: i64,
    /// The field holds a key in the constant pool of its class.
    pub is_pooled: bool,
    pub is_array: bool,
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    strings: Vec<Cow<'a, str>>,
    classes: FxHashMap<i64, Class>,
}

/// The latest declarations. The chunks of a recording mostly repeat them, and they are much of a small chunk.
#[derive(Default)]
pub struct Metadata {
    bytes: Vec<u8>,
    classes: FxHashMap<i64, Class>,
}

impl Metadata {
    /// The classes of a metadata event, by id.
    pub fn classes(&mut self, mut event: Cursor) -> Option<&FxHashMap<i64, Class>> {
        let [_start, _duration, _id] = [event.integer()?, event.integer()?, event.integer()?];
        if self.bytes != event.0 || self.bytes.is_empty() {
            (self.classes, self.bytes) = (read(event)?, event.0.into());
        }
        Some(&self.classes)
    }
}

fn read(mut cursor: Cursor) -> Option<FxHashMap<i64, Class>> {
    let strings = (0..cursor.count()?).map(|_| match cursor.text()? {
        Text::Own(text) => Some(text),
        Text::Pooled(_) => None,
    });
    let strings = strings.collect::<Option<_>>()?;
    let mut reader = Reader { cursor, strings, classes: FxHashMap::default() };
    reader.element(0, &mut Vec::new())?;
    let mut classes = reader.classes;
    let is_integer = |field: &Field| {
        !field.is_array && (field.is_pooled || classes.get(&field.class).is_some_and(|it| it.layout == Layout::Integer))
    };
    let plain = classes.iter().filter(|(_, class)| !class.fields.is_empty() && class.fields.iter().all(is_integer));
    for id in Vec::from_iter(plain.filter(|(_, class)| class.layout == Layout::Fields).map(|(&id, _)| id)) {
        classes.entry(id).and_modify(|class| class.layout = Layout::IntegerFields);
    }
    Some(classes)
}

impl Reader<'_> {
    fn string(&mut self) -> Option<usize> {
        usize::try_from(self.cursor.integer()?).ok().filter(|&index| index < self.strings.len())
    }

    /// An element that is a field is added to `siblings`.
    fn element(&mut self, depth: usize, siblings: &mut Vec<Field>) -> Option<()> {
        let tag = self.string().filter(|_| depth < DEEPEST)?;
        let attributes = (0..self.cursor.count()?).map(|_| Some((self.string()?, self.string()?)));
        let attributes = attributes.collect::<Option<Vec<_>>>()?;
        let mut fields = Vec::new();
        for _ in 0..self.cursor.count()? {
            self.element(depth + 1, &mut fields)?;
        }
        let attribute = |name| {
            attributes.iter().find(|&&(key, _)| self.strings[key] == name).map(|&(_, value)| &*self.strings[value])
        };
        match &*self.strings[tag] {
            "field" => siblings.push(Field {
                name: attribute("name")?.into(),
                class: attribute("class")?.parse().ok()?,
                is_pooled: attribute("constantPool").is_some(),
                is_array: attribute("dimension").is_some_and(|dimension| dimension != "0"),
            }),
            "class" => {
                let (id, name) = (attribute("id")?.parse().ok()?, attribute("name")?);
                let layout = match name {
                    "int" | "long" | "short" | "char" => Layout::Integer,
                    "boolean" | "byte" => Layout::Bytes(1),
                    "float" => Layout::Bytes(4),
                    "double" => Layout::Bytes(8),
                    "java.lang.String" => Layout::Text,
                    _ => Layout::Fields,
                };
                self.classes.insert(id, Class { name: name.into(), layout, fields });
            }
            _ => {}
        }
        Some(())
    }
}
