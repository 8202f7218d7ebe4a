//! Everything before the events. Version 6 has its parts in a row. Version 7 has them as sections, which may be
//! compressed and which a chain of option lists points to. See trace-cmd.dat.v6(5), trace-cmd.dat.v7(5) and trace-cmd's
//! lib/trace-cmd/trace-input.c.

use std::io::{self, Read};

use futures_lite::AsyncReadExt;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{BlockReader, Bytes, Layer, ProblemKind};

use super::guest_clock::GuestClock;
use crate::error::{Error, Result};
use crate::kernel::{Cursor, TracingData, cpu_number, integer, note, warn_of_counter_clock};

const END_OF_OPTIONS: u64 = 0;
const DATE: u64 = 1;
const CPU_STATISTICS: u64 = 2;
const BUFFER: u64 = 3;
const UNAME: u64 = 5;
const TIME_OFFSET: u64 = 7;
const CPU_COUNT: u64 = 8;
const TOOL_VERSION: u64 = 9;
const GUEST_CLOCK: u64 = 12;
const CYCLES_TO_NANOSECONDS: u64 = 14;
const PAGE_LAYOUT: u64 = 16;
const FTRACE_LAYOUTS: u64 = 17;
const SYSTEMS: u64 = 18;
const SYMBOLS: u64 = 19;
const PRINTK_FORMATS: u64 = 20;
const THREAD_NAMES: u64 = 21;

const SECTION_IS_COMPRESSED: u64 = 1;
const MOST_OPTION_LISTS: usize = 1000;
const MOST_CPU_BUFFERS: usize = 1 << 16;
const LONGEST_CLOCK_LIST: u64 = 256;
const LARGEST_BLOCK: u64 = 256 << 20;
const PAGE_SIZES: std::ops::RangeInclusive<u64> = 64..=16 << 20;

const MIXED_CLOCKS: ProblemKind = ProblemKind {
    name: "mixed_clocks",
    message: "The tracer's instances use different clocks, so their events do not line up. Give each instance the same -C.",
};

/// One CPU's pages in one of the tracer's instances.
pub struct CpuData {
    pub number: u16,
    pub offset: u64,
    pub size: u64,
    pub page_size: u64,
    pub is_compressed: bool,
}

#[derive(Default)]
pub struct FileHeader {
    pub tracing: TracingData,
    pub cpus: Vec<CpuData>,
    /// How many events each CPU refused because its buffer was full and was set not to overwrite. No page tells where.
    pub dropped: Vec<(u16, u64)>,
    compression: String,
    guest_clock: GuestClock,
    /// A multiplier and a shift.
    cycles: Option<(u64, u64)>,
    time_offset: i64,
    /// Of each instance that has events.
    clocks: Vec<String>,
    /// Version 6's other instances, each at a list of its CPUs.
    instances: Vec<u64>,
}

type Section = Cursor<io::Cursor<Vec<u8>>>;

fn damaged() -> io::Error {
    io::Error::other("its header is damaged")
}

impl FileHeader {
    pub async fn read(content: &Bytes, builder: &mut RunBuilder) -> Result<Self> {
        let (tracing, cursor) = TracingData::start(content.reader())?;
        let mut header = Self { tracing, ..Self::default() };
        match &*header.tracing.version {
            "6" => header.read_version_6(cursor, content, builder)?,
            "7" => header.read_version_7(cursor, content, builder).await?,
            other => return Err(Error::Unreadable(format!("it is a trace.dat of version {other}, and not 6 or 7"))),
        }
        header.clocks.retain(|clock| !clock.is_empty());
        header.clocks.sort();
        header.clocks.dedup();
        if !header.clocks.is_empty() {
            note("Clock", &header.clocks.join(", "), builder);
        }
        if header.clocks.len() > 1 {
            builder.problems.add(MIXED_CLOCKS, None);
        }
        let counts = |clock: &String| ["x86-tsc", "counter", "ppc-tb", "uptime"].contains(&&**clock);
        if header.cycles.is_none() && header.clocks.iter().any(counts) {
            warn_of_counter_clock(None, builder);
        }
        Ok(header)
    }

    #[inline]
    pub fn nanoseconds(&self, cpu: u16, clock: u64) -> Option<i64> {
        let clock = self.guest_clock.on_host(cpu, clock)?;
        let scaled =
            self.cycles.map_or(clock.into(), |(factor, shift)| (u128::from(clock) * u128::from(factor)) >> shift);
        i64::try_from(scaled).ok()?.checked_add(self.time_offset)
    }

    pub fn cursor_at(&self, content: &Bytes, offset: u64) -> Cursor<BlockReader> {
        self.cursor(content.slice(offset, u64::MAX).reader())
    }

    fn cursor<R>(&self, reader: R) -> Cursor<R> {
        Cursor { reader, is_big_endian: self.tracing.is_big_endian }
    }

    fn read_version_6(
        &mut self,
        mut cursor: Cursor<BlockReader>,
        content: &Bytes,
        builder: &mut RunBuilder,
    ) -> Result<()> {
        self.tracing.read_parts(&mut cursor)?;
        self.tracing.read_printk_formats(&mut cursor)?;
        add_thread_names(&cursor.sized(8)?, builder);
        let mut cpu_count = cursor.number(4)?;
        let mut mark = cursor.name()?;
        if mark.starts_with("options") {
            while let id @ 1.. = cursor.number(2)? {
                let mut option = self.cursor(io::Cursor::new(cursor.sized(4)?));
                match id {
                    BUFFER if self.instances.len() < MOST_OPTION_LISTS => self.instances.push(option.number(8)?),
                    CPU_COUNT => cpu_count = option.number(4)?,
                    _ => self.read_plain_option(id, option, builder)?,
                }
            }
            mark = cursor.name()?;
        }
        note("CPUs online", &cpu_count.to_string(), builder);
        if mark != "flyrecord" {
            return Err(Error::Unreadable("it holds a latency tracer's text, and no events".into()));
        }
        self.read_cpu_list(&mut cursor, cpu_count)?;
        for offset in std::mem::take(&mut self.instances) {
            let mut cursor = self.cursor_at(content, offset);
            cursor.name()?;
            self.read_cpu_list(&mut cursor, cpu_count)?;
        }
        Ok(())
    }

    fn read_cpu_list(&mut self, cursor: &mut Cursor<BlockReader>, count: u64) -> io::Result<()> {
        let known = self.cpus.len();
        (0..count).try_for_each(|cpu| self.add_cpu(cpu, cursor, self.tracing.page_size, false))?;
        // The text of tracefs's `trace_clock` follows, with the chosen clock in brackets.
        if self.cpus.len() > known {
            let length = cursor.number(8).unwrap_or(0).min(LONGEST_CLOCK_LIST);
            let text = cursor.bytes(length).unwrap_or_default();
            self.clocks.extend(String::from_utf8_lossy(&text).split(['[', ']']).nth(1).map(str::to_owned));
        }
        Ok(())
    }

    fn add_cpu(
        &mut self,
        number: u64,
        cursor: &mut Cursor<impl Read>,
        page_size: u64,
        is_compressed: bool,
    ) -> io::Result<()> {
        let is_sound = PAGE_SIZES.contains(&page_size) && self.cpus.len() < MOST_CPU_BUFFERS;
        let number = cpu_number(number as i64).filter(|_| is_sound).ok_or_else(damaged)?;
        let (offset, size) = (cursor.number(8)?, cursor.number(8)?);
        // Reading the same pages for many CPUs would make a small file endless.
        let is_taken = |known: &CpuData| {
            offset < known.offset.saturating_add(known.size) && known.offset < offset.saturating_add(size)
        };
        if offset > i64::MAX as u64 || size > 0 && self.cpus.iter().any(is_taken) {
            return Err(damaged());
        }
        self.cpus.extend((size > 0).then_some(CpuData { number, offset, size, page_size, is_compressed }));
        Ok(())
    }

    async fn read_version_7(
        &mut self,
        mut cursor: Cursor<BlockReader>,
        content: &Bytes,
        builder: &mut RunBuilder,
    ) -> Result<()> {
        self.compression = cursor.name()?;
        let _compression_version = cursor.name()?;
        let mut next_list = cursor.number(8)?;
        for _ in 0..MOST_OPTION_LISTS {
            if next_list == 0 {
                return Ok(());
            }
            let mut list = self.section(content, next_list).await?;
            loop {
                let id = list.number(2)?;
                let mut option = self.cursor(io::Cursor::new(list.sized(4)?));
                match id {
                    END_OF_OPTIONS => break next_list = option.number(8)?,
                    BUFFER => self.read_buffer(option, content)?,
                    CPU_COUNT => note("CPUs online", &option.number(4)?.to_string(), builder),
                    PAGE_LAYOUT..=THREAD_NAMES => {
                        let section = &mut self.section(content, option.number(8)?).await?;
                        match id {
                            PAGE_LAYOUT => self.tracing.read_page_layout(section)?,
                            FTRACE_LAYOUTS => self.tracing.read_layouts(section)?,
                            SYSTEMS => self.tracing.read_systems(section)?,
                            SYMBOLS => self.tracing.read_symbols(section)?,
                            PRINTK_FORMATS => self.tracing.read_printk_formats(section)?,
                            _ => add_thread_names(&section.sized(8)?, builder),
                        }
                    }
                    _ => self.read_plain_option(id, option, builder)?,
                }
            }
        }
        Err(damaged().into())
    }

    /// Whether the section is compressed, and a cursor at its size.
    fn section_start(&self, content: &Bytes, offset: u64) -> io::Result<(bool, Cursor<BlockReader>)> {
        let mut cursor = self.cursor_at(content, offset);
        let (_id, flags, _description) = (cursor.number(2)?, cursor.number(2)?, cursor.number(4)?);
        Ok((flags & SECTION_IS_COMPRESSED != 0, cursor))
    }

    async fn section(&self, content: &Bytes, offset: u64) -> io::Result<Section> {
        let (is_compressed, mut cursor) = self.section_start(content, offset)?;
        let size = cursor.number(8)?;
        let bytes = if is_compressed { self.decompress(&mut cursor).await?.0 } else { cursor.bytes(size)? };
        Ok(self.cursor(io::Cursor::new(bytes)))
    }

    /// The block at the cursor, and the number of bytes that it took.
    pub async fn decompress(&self, cursor: &mut Cursor<BlockReader>) -> io::Result<(Vec<u8>, u64)> {
        let (stored_size, size) = (cursor.number(4)?, cursor.number(4)?.min(LARGEST_BLOCK));
        let (stored, mut bytes) = (cursor.bytes(stored_size)?, Vec::new());
        match &*self.compression {
            "zstd" => {
                let decoder = Layer::Zstd.decode(Box::pin(futures_lite::io::Cursor::new(stored)));
                decoder.take(size).read_to_end(&mut bytes).await?
            }
            "zlib" => {
                Read::read_to_end(&mut Read::take(flate2::read::ZlibDecoder::new(&stored[..]), size), &mut bytes)?
            }
            other => return Err(io::Error::other(format!("it is compressed with {other}, and not zstd or zlib"))),
        };
        Ok((bytes, 8 + stored_size))
    }

    fn read_buffer(&mut self, mut option: Section, content: &Bytes) -> io::Result<()> {
        let (is_compressed, _) = self.section_start(content, option.number(8)?)?;
        let _instance = option.name()?;
        let (clock, page_size, known) = (option.name()?, option.number(4)?, self.cpus.len());
        for _ in 0..option.number(4)? {
            self.add_cpu(option.number(4)?, &mut option, page_size, is_compressed)?;
        }
        self.clocks.extend((self.cpus.len() > known).then_some(clock));
        Ok(())
    }

    /// The options that both versions have.
    fn read_plain_option(&mut self, id: u64, mut option: Section, builder: &mut RunBuilder) -> io::Result<()> {
        let text = String::from_utf8_lossy(option.reader.get_ref()).trim_matches(['\0', '\n']).to_owned();
        let number = text.strip_prefix("0x").map_or(text.parse().ok(), |hex| i64::from_str_radix(hex, 16).ok());
        match id {
            DATE => self.time_offset = self.time_offset.saturating_add(number.unwrap_or(0).saturating_mul(1000)),
            TIME_OFFSET => self.time_offset = self.time_offset.saturating_add(number.unwrap_or(0)),
            GUEST_CLOCK => self.guest_clock = GuestClock::read(&mut option)?,
            CPU_STATISTICS => {
                let value = |key| text.lines().find_map(|line| integer(line.strip_prefix(key)?.as_bytes()));
                let count = value("dropped events: ").filter(|&count| count > 0).map(i64::cast_unsigned);
                self.dropped.extend(value("CPU: ").and_then(cpu_number).zip(count));
            }
            CYCLES_TO_NANOSECONDS => {
                self.cycles = Some((option.number(4)?, option.number(4)?.min(127))).filter(|cycles| cycles.0 > 0)
            }
            TOOL_VERSION => note("trace-cmd version", &text, builder),
            UNAME => {
                builder.run.host = text.split(' ').nth(1).map(str::to_owned);
                let parts = ["OS", "Host", "Kernel", "Architecture"].into_iter().zip(text.split(' '));
                parts.for_each(|(key, value)| note(key, value, builder));
            }
            _ => {}
        }
        Ok(())
    }
}

/// From lines of `TID NAME`.
fn add_thread_names(text: &[u8], builder: &mut RunBuilder) {
    let named = crate::lines::split(text, 0).filter_map(|line| {
        let (tid, name) = line.text.split_at(memchr::memchr(b' ', line.text)?);
        Some((i32::try_from(integer(tid)?).ok()?, builder.run.strings.intern_bytes(&name[1..])))
    });
    builder.kernel.fallback_names.extend(named);
}
