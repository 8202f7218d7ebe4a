//! The functions of an ELF file by address, chosen and named as perf does.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use object::read::elf::{Sym, SymbolTable as ElfSymbols};
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionFlags, elf};
use rustc_hash::FxHashMap;

use crate::elf::{Architecture, Cache, Elf};

pub struct Symbol<'a> {
    pub addresses: Range<u64>,
    mangled: Cow<'a, [u8]>,
    /// Other names that are as good, as when the linker has merged identical functions.
    aliases: Vec<Cow<'a, [u8]>>,
}

impl<'a> Symbol<'a> {
    fn new(addresses: Range<u64>, mangled: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { addresses, mangled: mangled.into(), aliases: Vec::new() }
    }

    pub fn mangled_names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        [&self.mangled].into_iter().chain(&self.aliases).map(|name| String::from_utf8_lossy(name))
    }

    /// perf prefers the fewest leading underscores, and then the longest.
    pub fn name(&self) -> String {
        let names = self.mangled_names().map(|name| crate::demangle(&name).into_owned());
        let rank = |name: &String| (name.len() - name.trim_start_matches('_').len(), Reverse(name.len()));
        names.min_by_key(rank).unwrap_or_default()
    }
}

/// By address. None lies inside another.
#[derive(Default)]
pub struct SymbolTable<'a> {
    pub symbols: Vec<Symbol<'a>>,
    /// Where `_text` and `_stext` are, which a kernel is located by.
    pub kernel_starts: Vec<u64>,
}

struct Candidate<'a> {
    symbol: Symbol<'a>,
    is_sized: bool,
    /// Lower is better: global, local, weak.
    binding: u8,
}

impl<'a> SymbolTable<'a> {
    /// `files` are one binary and its debug files.
    pub fn read(files: &[&Elf<'a>]) -> Self {
        let mut candidates = Vec::new();
        for elf in files {
            add_functions(elf, elf.file.elf_symbol_table(), &mut candidates);
            add_functions(elf, elf.file.elf_dynamic_symbol_table(), &mut candidates);
            let stubs = plt_stubs(elf).unwrap_or_default().into_iter();
            candidates.extend(stubs.map(|symbol| Candidate { symbol, is_sized: true, binding: 0 }));
        }
        let mut table = Self::default();
        let starts = candidates.iter().filter(|known| matches!(&*known.symbol.mangled, b"_text" | b"_stext"));
        table.kernel_starts.extend(starts.map(|known| known.symbol.addresses.start));
        candidates.sort_by_key(|known| (known.symbol.addresses.start, !known.is_sized, known.binding));
        candidates.dedup_by(|later, best| {
            let is_alias = later.symbol.addresses.start == best.symbol.addresses.start;
            let is_as_good = (later.is_sized, later.binding) == (best.is_sized, best.binding);
            if is_alias && is_as_good && later.symbol.mangled != best.symbol.mangled {
                best.symbol.aliases.push(std::mem::take(&mut later.symbol.mangled));
            }
            is_alias
        });
        let mut previous_is_sized = false;
        for Candidate { symbol, is_sized, .. } in candidates {
            match table.symbols.last_mut().filter(|previous| previous.addresses.end > symbol.addresses.start) {
                Some(previous) if previous_is_sized && (!is_sized || symbol.addresses.end < previous.addresses.end) => {
                    continue;
                }
                Some(previous) => previous.addresses.end = symbol.addresses.start,
                None => {}
            }
            table.symbols.push(symbol);
            previous_is_sized = is_sized;
        }
        table
    }

    pub fn at(&self, address: u64) -> Option<&Symbol<'a>> {
        let after = self.symbols.partition_point(|symbol| symbol.addresses.start <= address);
        self.symbols[..after].last().filter(|symbol| symbol.addresses.contains(&address))
    }
}

type Table<'a> = ElfSymbols<'a, elf::FileHeader64<object::Endianness>, &'a Cache>;

/// A symbol with no size, as assembly code has, runs to its section's end until the next one cuts it short.
fn add_functions<'a>(elf: &Elf<'a>, table: &Table<'a>, candidates: &mut Vec<Candidate<'a>>) {
    let endian = elf.file.endian();
    // Read whole, since the cache would keep each name apart and refuses long ones.
    let Ok(names) = elf.file.section_by_index(table.string_section()).and_then(|section| section.data()) else {
        return;
    };
    for (index, symbol) in table.enumerate() {
        if ![elf::STT_FUNC, elf::STT_GNU_IFUNC, elf::STT_NOTYPE].contains(&symbol.st_type()) {
            continue;
        }
        let section = table.symbol_section(endian, symbol, index).ok().flatten();
        let Some(section) = section.and_then(|section| elf.file.section_by_index(section).ok()) else { continue };
        let is_code =
            matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_EXECINSTR));
        let name = names.get(symbol.st_name(endian) as usize..).and_then(|rest| rest.split(|&byte| byte == 0).next());
        // AArch64 marks where code and data start with `$x` and `$d`.
        let Some(name) = name.filter(|name| is_code && !matches!(name, [] | [b'$', b'x' | b'd', ..])) else { continue };
        let (start, size) = (symbol.st_value(endian), symbol.st_size(endian));
        let end = if size > 0 { start.saturating_add(size) } else { section.address().saturating_add(section.size()) };
        candidates.push(Candidate {
            symbol: Symbol::new(start..end.max(start), name),
            is_sized: size > 0,
            binding: if symbol.is_weak() { 2 } else { symbol.is_local().into() },
        });
    }
}

/// The stubs through which other modules are called have no symbols. Each jumps through a slot that a relocation names.
fn plt_stubs<'a>(elf: &Elf<'a>) -> Option<Vec<Symbol<'a>>> {
    let (architecture, imports) = (elf.architecture().filter(|_| elf.has_code())?, elf.file.dynamic_symbol_table()?);
    let slots = elf.file.dynamic_relocations()?.filter_map(|(slot, relocation)| match relocation.target() {
        RelocationTarget::Symbol(symbol) => Some((slot, symbol)),
        _ => None,
    });
    let slots: FxHashMap<_, _> = slots.collect();
    let mut stubs = Vec::new();
    for name in [".plt", ".plt.sec", ".plt.got"] {
        let Some(section) = elf.file.section_by_name(name) else { continue };
        let code = section.data().ok()?;
        let size = if code.starts_with(b"\xff\x25") && name == ".plt.got" { 8 } else { 16 };
        for (index, stub) in code.chunks_exact(size).enumerate() {
            let start = section.address().wrapping_add((index * size) as u64);
            let import = slot_of(architecture, stub, start).and_then(|slot| slots.get(&slot));
            if let Some(name) = import.and_then(|&symbol| imports.symbol_by_index(symbol).ok()?.name_bytes().ok()) {
                let addresses = start..start.saturating_add(size as u64);
                stubs.push(Symbol::new(addresses, [name, b"@plt"].concat()));
            }
        }
    }
    Some(stubs)
}

fn slot_of(architecture: Architecture, stub: &[u8], start: u64) -> Option<u64> {
    match architecture {
        // jmp *slot(%rip)
        Architecture::X86_64 => {
            let operand = stub.windows(2).position(|opcode| opcode == b"\xff\x25")? + 2;
            let distance = i32::from_le_bytes(*stub[operand..].first_chunk()?);
            start.checked_add_signed(operand as i64 + 4 + i64::from(distance))
        }
        // adrp x16, page; ldr x17, [x16, offset]
        Architecture::AArch64 => {
            let words: Vec<_> = stub.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
            let pair = words.windows(2).find(|pair| pair[0] & 0x9f00_001f == 0x9000_0010)?;
            let pages = ((pair[0] >> 5 << 2 | pair[0] >> 29 & 3) << 11) as i32 >> 11;
            let offset = i64::from(pair[1] >> 10 & 0xfff) * 8;
            (start & !0xfff).checked_add_signed(i64::from(pages) * 4096 + offset)
        }
    }
}
