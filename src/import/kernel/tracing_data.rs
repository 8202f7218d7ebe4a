//! The description of the kernel's events that leads a `trace.dat`, and that perf copies into a `perf.data`.

use std::io::{self, Read};

use rustc_hash::FxHashMap;

use super::binary::{Layout, Record, Symbols, unsigned};
use super::printk::PrintkFormats;
use crate::error::{Error, Result};

pub const TRACING_MAGIC: &[u8; 10] = b"\x17\x08\x44tracing";

/// Of one text in the description. The longest is the kernel's symbols.
const LONGEST_TEXT: u64 = 256 << 20;
const LONGEST_NAME: usize = 4096;

/// Reads numbers in the recorded machine's byte order.
pub struct Cursor<R> {
    pub reader: R,
    pub is_big_endian: bool,
}

impl<R: Read> Cursor<R> {
    pub fn number(&mut self, size: usize) -> io::Result<u64> {
        let bytes = &mut [0; 8][..size];
        self.reader.read_exact(bytes)?;
        Ok(unsigned(bytes, self.is_big_endian))
    }

    pub fn bytes(&mut self, length: u64) -> io::Result<Vec<u8>> {
        if length > LONGEST_TEXT {
            return Err(io::Error::other("its header is damaged"));
        }
        let mut bytes = Vec::new();
        self.reader.by_ref().take(length).read_to_end(&mut bytes)?;
        if (bytes.len() as u64) < length { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
    }

    /// Bytes that follow their length, which takes `size` bytes.
    pub fn sized(&mut self, size: usize) -> io::Result<Vec<u8>> {
        let length = self.number(size)?;
        self.bytes(length)
    }

    /// Up to a NUL.
    pub fn name(&mut self) -> io::Result<String> {
        let mut name = Vec::new();
        while name.len() < LONGEST_NAME {
            match self.number(1)? {
                0 => return Ok(String::from_utf8_lossy(&name).into_owned()),
                byte => name.push(byte as u8),
            }
        }
        Err(io::Error::other("its header is damaged"))
    }
}

#[derive(Default)]
pub struct TracingData {
    pub version: String,
    pub is_big_endian: bool,
    pub page_size: u64,
    /// Of a ring-buffer page.
    pub page_layout: Layout,
    /// By event id.
    pub layouts: FxHashMap<u64, Layout>,
    pub kallsyms: String,
    printk_formats: PrintkFormats,
}

impl TracingData {
    /// Reads what all versions start with.
    pub fn start<R: Read>(reader: R) -> Result<(Self, Cursor<R>)> {
        let mut cursor = Cursor { reader, is_big_endian: false };
        if cursor.bytes(TRACING_MAGIC.len() as u64)? != TRACING_MAGIC {
            return Err(Error::Unreadable("its description of the kernel's events is damaged".into()));
        }
        let version = cursor.name()?;
        cursor.is_big_endian = cursor.number(1)? == 1;
        let _user_long_size = cursor.number(1)?;
        let page_size = cursor.number(4)?;
        Ok((Self { version, is_big_endian: cursor.is_big_endian, page_size, ..Self::default() }, cursor))
    }

    /// As perf stores it.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut tracing, mut cursor) = Self::start(bytes).ok()?;
        tracing.read_parts(&mut cursor).ok().map(|()| tracing)
    }

    /// Reads the parts that follow [`Self::start`] in perf's form and in version 6.
    pub fn read_parts(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        self.read_page_layout(cursor)?;
        self.read_layouts(cursor)?;
        self.read_systems(cursor)?;
        self.read_symbols(cursor)
    }

    pub fn read_page_layout(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        cursor.name()?;
        self.page_layout = Layout::parse(&cursor.sized(8)?);
        // The layout of an event's header follows, which has never changed.
        cursor.name()?;
        cursor.sized(8).map(drop)
    }

    pub fn read_layouts(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        for _ in 0..cursor.number(4)? {
            let layout = Layout::parse(&cursor.sized(8)?);
            self.layouts.insert(layout.id, layout);
        }
        Ok(())
    }

    pub fn read_systems(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        for _ in 0..cursor.number(4)? {
            cursor.name()?;
            self.read_layouts(cursor)?;
        }
        Ok(())
    }

    pub fn read_symbols(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        self.kallsyms = String::from_utf8_lossy(&cursor.sized(4)?).into_owned();
        Ok(())
    }

    pub fn read_printk_formats(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<()> {
        self.printk_formats = PrintkFormats::parse(&cursor.sized(4)?);
        Ok(())
    }

    /// An event's bytes start with its id.
    #[inline]
    pub fn record<'a>(&'a self, bytes: &'a [u8], symbols: Symbols<'a>) -> Option<Record<'a>> {
        let layout = self.layouts.get(&unsigned(bytes.get(..2)?, self.is_big_endian))?;
        Some(Record { layout, bytes, is_big_endian: self.is_big_endian, symbols, printk_formats: &self.printk_formats })
    }
}
