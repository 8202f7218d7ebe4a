//! The lines of a call chain, leaf first: `ADDRESS SYMBOL[+0xOFFSET] (MODULE)`, each perhaps followed by `FILE:LINE`.
//!
//! A recording repeats few lines many times, so a line is looked up whole and parsed only when it is new.

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, ModuleKind, StackId, StrId, Strings, UNKNOWN_FUNCTION};
use tracedrop_symbols::{demangle, jit_frames};

use crate::stack_paths::{ByThread, StackPaths};

const INLINED: &str = "(inlined)";

#[derive(Debug, PartialEq)]
pub struct FrameLine<'a> {
    address: u64,
    name: &'a str,
    offset: Option<u32>,
    pub module: Option<&'a str>,
    is_inlined: bool,
}

impl<'a> FrameLine<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        // `-F +insnlen,+insn,+uregs` add to the end of the line.
        let added =
            |(colon, _): (usize, _)| [" ilen", " insn", " ABI"].iter().find_map(|it| line[..colon].strip_suffix(it));
        let line = line.match_indices(':').find_map(added).unwrap_or(line).trim();
        let (address, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let address = u64::from_str_radix(address, 16).ok()?;
        let is_inlined = rest.ends_with(INLINED);
        let (symbol, module) = split_module(rest.trim_end_matches(INLINED).trim_end());
        let (name, offset) = split_offset(symbol.trim());
        let module = module.map(|module| split_offset(module).0);
        Some(Self { address, name, offset: offset.and_then(|offset| offset.try_into().ok()), module, is_inlined })
    }
}

/// The part of a sample's header that is its address, symbol and module, if it has the module and other fields besides.
///
/// `perf mem record` and `-F +addr` put the address of the data first, tracepoints their fields, and `-F +brstack` adds
/// to the end. The sampled address is the last that is right-aligned in its column (`process_event` in builtin-script.c).
pub fn frame_among_fields(payload: &[u8]) -> Option<&[u8]> {
    const COLUMN: usize = " ffffffffffffffff".len();
    let is_module =
        |&open: &usize| payload[..open].ends_with(b" ") && matches!(payload.get(open + 1), Some(b'/' | b'['));
    let module = memchr::memrchr_iter(b'(', payload).find(is_module)?;
    let end = module + memchr::memrchr(b')', &payload[module..])? + 1;
    let is_address = |column: &[u8]| {
        let digits = column.trim_ascii_start();
        digits.len() < COLUMN && !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
    };
    let mut spaces = memchr::memrchr_iter(b' ', &payload[..module]).filter_map(|space| space.checked_sub(COLUMN));
    let start = spaces.find(|&start| is_address(&payload[start..start + COLUMN]));
    start.or(payload.first().is_some_and(u8::is_ascii_hexdigit).then_some(0)).map(|start| &payload[start..end])
}

/// Both a symbol and a path may hold parentheses, as in `f(int) (/tmp/app (deleted))`.
fn split_module(text: &str) -> (&str, Option<&str>) {
    let Some(inside) = text.strip_suffix(')') else { return (text, None) };
    let mut depth = 0;
    let open = inside.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth < 0
    });
    match open.filter(|&open| open == 0 || inside[..open].ends_with(' ')) {
        Some(open) => (&inside[..open], Some(inside[open + 1..].trim_end_matches(" (deleted)"))),
        None => (text, None),
    }
}

fn split_offset(text: &str) -> (&str, Option<u64>) {
    let split = text
        .rsplit_once('+')
        .and_then(|(name, offset)| Some((name, Some(u64::from_str_radix(offset.strip_prefix("0x")?, 16).ok()?))));
    split.unwrap_or((text, None))
}

/// perf prints `:0`, `??:0` or `module[address]` when it knows no line.
fn source_line(line: &str) -> Option<(&str, u32)> {
    let place = line.trim().trim_end_matches(INLINED).split(" (discriminator").next()?;
    let (file, number) = place.trim_end().rsplit_once(':')?;
    Some((file, number.parse().ok().filter(|&number| number > 0)?))
}

#[derive(Clone, Copy)]
struct Known {
    /// `None` for a source line.
    address: Option<u64>,
    is_inlined: bool,
    /// The location that this line makes by itself, where it was sampled and as a return address.
    alone: [Option<LocationIx>; 2],
    /// The line that followed it last time, which mostly does so again.
    next: StrId,
}

#[derive(Default)]
pub struct Chains {
    lines: Strings,
    /// By line.
    known: Vec<Option<Known>>,
    /// The locations that take several lines, likewise.
    groups: FxHashMap<Box<[StrId]>, [Option<LocationIx>; 2]>,
    current: Vec<StrId>,
    locations: Vec<LocationIx>,
    paths: ByThread<StackPaths>,
    pub has_modules: bool,
    pub has_lines: bool,
}

impl Chains {
    /// Adds a line to the current chain, or returns false if it is no part of one.
    #[inline]
    pub fn push(&mut self, line: &[u8]) -> bool {
        let id = match self.current.last().and_then(|previous| self.known[previous.index()].as_mut()) {
            Some(previous) if self.lines.is(previous.next, line) => previous.next,
            Some(previous) => {
                previous.next = self.lines.intern_bytes(line);
                previous.next
            }
            None => self.lines.intern_bytes(line),
        };
        if id.index() >= self.known.len() {
            self.learn(id);
        }
        let fits = self.known[id.index()].is_some_and(|known| known.address.is_some() || !self.current.is_empty());
        if fits {
            self.current.push(id);
        }
        fits
    }

    /// Drops the lines of the current chain.
    pub fn clear(&mut self) {
        self.current.clear();
    }

    #[inline(never)]
    fn learn(&mut self, id: StrId) {
        let line = &self.lines[id];
        let frame = FrameLine::parse(line);
        self.has_modules |= frame.as_ref().is_some_and(|frame| frame.module.is_some());
        let is_source = frame.is_none() && line.starts_with("  ");
        self.has_lines |= is_source;
        let known = Known {
            address: frame.map(|frame| frame.address),
            is_inlined: line.trim_end().ends_with(INLINED),
            alone: [None; 2],
            next: StrId::EMPTY,
        };
        self.known.resize(id.index(), None);
        self.known.push((known.address.is_some() || is_source).then_some(known));
    }

    /// Ends the current chain.
    pub fn take(&mut self, tid: i32, stacks: &mut StacksBuilder) -> Option<StackId> {
        self.locations.clear();
        let mut rest = &self.current[..];
        let mut callee_in_kernel = None;
        while let Some(Some(Known { address, mut is_inlined, .. })) = rest.first().map(|id| self.known[id.index()]) {
            // One address has a line for each function inlined at it, and then one for the physical function.
            let mut length = 1;
            while let Some(Some(next)) = rest.get(length).map(|id| self.known[id.index()])
                && (next.address.is_none() || is_inlined && next.address == address)
            {
                is_inlined = next.is_inlined || is_inlined && next.address.is_none();
                length += 1;
            }
            let group;
            (group, rest) = rest.split_at(length);
            // Where the kernel was entered, the address is that of the interrupted instruction itself.
            let is_in_kernel = address.is_some_and(|address| address >> 63 == 1);
            let is_return = callee_in_kernel.replace(is_in_kernel).is_some_and(|callee| is_in_kernel || !callee);
            let slots = match (group, &mut self.known[group[0].index()]) {
                ([_], Some(known)) => &mut known.alone,
                _ => match self.groups.get_mut(group) {
                    Some(slots) => slots,
                    None => self.groups.entry(group.into()).or_default(),
                },
            };
            let slot = &mut slots[usize::from(is_return)];
            self.locations.push(*slot.get_or_insert_with(|| location(group, &self.lines, is_return, stacks)));
        }
        self.current.clear();
        self.paths.of(tid).stack(self.locations.iter().rev().copied(), stacks)
    }
}

/// `group` starts with a frame's line.
#[inline(never)]
fn location(group: &[StrId], lines: &Strings, is_return: bool, stacks: &mut StacksBuilder) -> LocationIx {
    let texts = group.iter().map(|&id| &lines[id]);
    let parsed: Vec<_> = texts.clone().rev().filter_map(FrameLine::parse).collect();
    let physical = &parsed[0];
    let module = physical.module.filter(|&path| !path.is_empty() && path != UNKNOWN_FUNCTION);
    let module = module.map(|path| stacks.module(path, &[]));
    let names: Vec<_> = parsed.iter().map(|frame| demangle(frame.name)).collect();
    let mut frames: Vec<_> = match stacks.built.module(module) {
        Some(module) if module.kind == ModuleKind::Jit => jit_frames(&names[0]),
        _ => names.iter().map(|name| FrameText::named(name)).collect(),
    };
    // perf prints the address's own line after each of its frames, so it says nothing of the calls between them.
    let place = texts.filter(|text| FrameLine::parse(text).is_none()).find_map(source_line);
    if let (Some(innermost), Some(place)) = (frames.last_mut(), place) {
        // The line may be that of inlined code which perf has not listed, so it does not tell the function's file.
        (innermost.file, innermost.line, innermost.function_file) = (place.0, place.1, Some(""));
    }
    stacks.location(
        Location {
            module,
            address: Some(physical.address),
            symbol_offset: physical.offset,
            is_return,
            is_inlined: false,
        },
        &frames,
    )
}
