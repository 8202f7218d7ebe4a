//! Payloads as the kernel stores them. Where each field lies is taken from the file: it changes between kernels.

use std::borrow::Cow;
use std::cell::Cell;

use tracedrop_model::StackId;
use tracedrop_model::build::RunBuilder;

use super::payload::{Field, Payload, add_member};
use super::printk::{Arguments, PrintkFormats};
use super::{EventIx, Header, Tracepoints};

/// Of `common_flags`: a hard interrupt, a soft one, and a non-maskable one.
const INTERRUPT_FLAGS: u8 = 0x08 | 0x10 | 0x40;

#[inline]
pub fn unsigned(bytes: &[u8], is_big_endian: bool) -> u64 {
    let add = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
    if is_big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rfold(0, add) }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Fixed,
    /// An array that takes the rest of the event.
    Rest,
    /// The field holds a length and an offset, from the event's start or from the field's end.
    Pointed {
        is_relative: bool,
    },
}

pub struct FieldLayout {
    name: String,
    pub offset: usize,
    pub size: usize,
    place: Place,
    is_signed: bool,
    is_array: bool,
    is_text: bool,
}

/// One `format` file of tracefs.
#[derive(Default)]
pub struct Layout {
    pub name: String,
    pub id: u64,
    fields: Vec<FieldLayout>,
    known: [Option<u16>; Field::COUNT],
    event: Cell<Option<EventIx>>,
}

impl Layout {
    pub fn parse(text: &[u8]) -> Self {
        let mut layout = Self::default();
        for line in String::from_utf8_lossy(text).lines().take(u16::MAX.into()) {
            match line.trim().split_once(':') {
                Some(("name", name)) => layout.name = name.trim().to_owned(),
                Some(("ID", id)) => layout.id = id.trim().parse().unwrap_or(u64::MAX),
                Some(("field" | "field special", field)) => layout.fields.extend(FieldLayout::parse(field)),
                _ => {}
            }
        }
        for (index, field) in (0..).zip(&layout.fields) {
            Field::of(field.name.as_bytes()).into_iter().for_each(|known| layout.known[known as usize] = Some(index));
        }
        layout
    }

    pub fn field(&self, name: &str) -> Option<&FieldLayout> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl FieldLayout {
    /// `char prev_comm[16]; offset:8; size:16; signed:1;`
    fn parse(text: &str) -> Option<Self> {
        let declaration = text.split(';').next()?.trim();
        let number = |key| text.split(';').find_map(|part| part.trim().strip_prefix(key)?.parse::<u16>().ok());
        let name =
            declaration.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or(declaration, |parts| parts.0);
        let size = number("size:")?.into();
        let place = match declaration.split(' ').next()? {
            "__data_loc" => Place::Pointed { is_relative: false },
            "__rel_loc" => Place::Pointed { is_relative: true },
            _ if size == 0 => Place::Rest,
            _ => Place::Fixed,
        };
        let is_array = declaration.contains('[') || place != Place::Fixed;
        Some(Self {
            name: name.rsplit([' ', '*']).next()?.to_owned(),
            offset: number("offset:")?.into(),
            size,
            place,
            is_signed: number("signed:") == Some(1),
            is_array,
            is_text: is_array && declaration.contains("char"),
        })
    }
}

/// Names the kernel function at an address.
pub type Symbols<'a> = &'a dyn Fn(u64) -> Option<String>;

pub struct Record<'a> {
    pub(super) layout: &'a Layout,
    pub(super) bytes: &'a [u8],
    pub(super) is_big_endian: bool,
    pub(super) symbols: Symbols<'a>,
    pub(super) printk_formats: &'a PrintkFormats,
}

impl Record<'_> {
    /// Of the running thread.
    pub fn tid(&self) -> Option<i32> {
        Some(unsigned(self.bytes.get(4..8)?, self.is_big_endian) as i32)
    }

    pub fn add_to(
        &self,
        tracepoints: &mut Tracepoints,
        header: Header,
        stack: Option<StackId>,
        builder: &mut RunBuilder,
    ) {
        let event = self.layout.event.get().unwrap_or_else(|| tracepoints.event(self.layout.name.as_bytes(), builder));
        self.layout.event.set(Some(event));
        let in_interrupt = self.bytes.get(2).is_some_and(|flags| flags & INTERRUPT_FLAGS != 0);
        tracepoints.add(Header { in_interrupt, ..header }, event, self, stack, builder);
    }

    fn function_at(&self, address: u64) -> Cow<'_, str> {
        (self.symbols)(address).unwrap_or_else(|| format!("{address:#x}")).into()
    }

    /// What `trace_printk` was asked to print, after the name of the function that called it.
    fn printed(&self) -> Option<String> {
        let address = |name| Some(self.integer_of(self.layout.field(name)?)? as u64);
        let message = match &*self.layout.name {
            "bputs" => self.printk_formats.get(address("str")?)?.to_owned(),
            "bprint" => {
                let (bytes, word) = (self.bytes_of(self.layout.field("buf")?)?, self.layout.field("ip")?.size);
                let word = Some(word).filter(|word| [4, 8].contains(word))?;
                let arguments = Arguments { bytes, word, is_big_endian: self.is_big_endian, at: 0 };
                arguments
                    .print(self.printk_formats.get(address("fmt")?)?, |address| self.function_at(address).into())?
            }
            _ => return None,
        };
        Some(format!("{}: {}", self.function_at(address("ip")?), message.trim_end()))
    }

    #[inline]
    fn known(&self, field: Field) -> Option<&FieldLayout> {
        self.layout.fields.get(usize::from(self.layout.known[field as usize]?))
    }

    #[inline]
    fn bytes_of(&self, field: &FieldLayout) -> Option<&[u8]> {
        let rest = self.bytes.get(field.offset..)?;
        match field.place {
            Place::Fixed => rest.get(..field.size),
            Place::Rest => Some(rest),
            Place::Pointed { is_relative } => {
                let pointer = unsigned(rest.get(..4)?, self.is_big_endian) as usize;
                let start = (pointer & 0xffff) + if is_relative { field.offset + 4 } else { 0 };
                self.bytes.get(start..)?.get(..pointer >> 16)
            }
        }
    }

    #[inline]
    fn integer_of(&self, field: &FieldLayout) -> Option<i64> {
        let bytes = self.bytes_of(field).filter(|bytes| !field.is_array && (1..=8).contains(&bytes.len()))?;
        let unused = if field.is_signed { 64 - 8 * bytes.len() } else { 0 };
        Some((unsigned(bytes, self.is_big_endian) as i64) << unused >> unused)
    }

    #[inline]
    fn text_of(&self, field: &FieldLayout) -> Option<&[u8]> {
        self.bytes_of(field).filter(|_| field.is_text)?.split(|&byte| byte == 0).next()
    }
}

impl Payload for Record<'_> {
    #[inline]
    fn integer(&self, field: Field) -> Option<i64> {
        self.integer_of(self.known(field)?)
    }

    #[inline]
    fn text(&self, field: Field) -> Option<&[u8]> {
        self.text_of(self.known(field)?)
    }

    fn describe(&self, json: &mut String) {
        if let Some(message) = self.printed() {
            return add_member(json, "message", Err(message.as_bytes()));
        }
        for field in self.layout.fields.iter().filter(|field| !field.name.starts_with("common_")) {
            let widen = |number: i64| if field.is_signed { number.into() } else { (number as u64).into() };
            if let Some(value) = self.integer_of(field).map(|number| Ok(widen(number))).or(self.text_of(field).map(Err))
            {
                add_member(json, &field.name, value);
            }
        }
    }

    fn symbol(&self, field: Field) -> Option<Cow<'_, str>> {
        Some(self.function_at(self.integer(field)? as u64))
    }

    fn callers(&self, mut each: impl FnMut(&str)) {
        let Some(callers) = self.known(Field::Caller) else { return };
        // The array is declared with 8 entries, whatever it holds. Only the kernel's stack says how many that is.
        let count = self.layout.field("size").and_then(|size| self.integer_of(size));
        let word = if callers.size == 8 * 4 { 4 } else { 8 };
        for address in
            self.bytes.get(callers.offset..).unwrap_or_default().chunks_exact(word).take(count.unwrap_or(8) as usize)
        {
            match unsigned(address, self.is_big_endian) {
                0 | 0xffff_ffff | u64::MAX => break,
                address if count.is_some() => each(&self.function_at(address)),
                address => each(&format!("{address:#x}")),
            }
        }
    }
}
