//! `/proc/kallsyms` and `System.map`: a line `ADDRESS TYPE NAME [MODULE]` for each symbol.

use std::ops::Range;

use tracedrop_model::{Module, ModuleKind};

struct Entry<'a> {
    address: u64,
    is_code: bool,
    name: &'a str,
    is_in_module: bool,
}

fn entry(line: &str) -> Option<Entry<'_>> {
    let mut words = line.split_ascii_whitespace();
    let address = u64::from_str_radix(words.next().filter(|address| matches!(address.len(), 8 | 16))?, 16).ok()?;
    let kind = words.next().filter(|kind| kind.len() == 1 && kind.bytes().all(|kind| !kind.is_ascii_digit()))?;
    let (name, module) = (words.next()?, words.next());
    let is_code = matches!(kind, "t" | "T" | "w" | "W");
    module.is_none_or(|module| module.starts_with('[')).then_some(Entry {
        address,
        is_code,
        name,
        is_in_module: module.is_some(),
    })
}

pub fn is_kallsyms(head: &[u8]) -> bool {
    crate::leading_lines_are(head, |line| entry(line).is_some())
}

/// By address.
pub struct Kallsyms<'a>(Vec<Entry<'a>>);

impl<'a> Kallsyms<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut entries: Vec<_> =
            crate::lines(text).filter_map(entry).filter(|entry| !entry.name.starts_with('$')).collect();
        entries.sort_by_key(|entry| entry.address);
        Self(entries)
    }

    fn address_of(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|entry| entry.name == name && !entry.is_in_module).map(|entry| entry.address)
    }

    /// What to add to a recorded address to get this file's: the kernel lies somewhere else after each boot.
    /// The error is why this is not the recorded kernel.
    pub fn slide(&self, loaded_at: Option<&Range<u64>>) -> Result<u64, String> {
        if self.0.last().is_none_or(|entry| entry.address == 0) {
            return Err("its addresses are all zero. Copy it as root: sudo cat /proc/kallsyms > kallsyms".into());
        }
        let starts: Vec<_> = ["_text", "_stext"].iter().filter_map(|name| self.address_of(name)).collect();
        let ends: Vec<_> = ["_etext", "_edata"].iter().filter_map(|name| self.address_of(name)).collect();
        let Some(loaded_at) = loaded_at.filter(|_| !starts.is_empty()) else { return Ok(0) };
        let mut slides = starts.iter().map(|start| start.wrapping_sub(loaded_at.start));
        // An old perf gives the kernel all the room up to the first module, and then only the start can be compared.
        let is_end_vague = ends.is_empty() || loaded_at.end % 4096 == 0 || loaded_at.end - loaded_at.start > 1 << 30;
        let same_size = slides.clone().find(|&slide| ends.contains(&loaded_at.end.wrapping_add(slide)));
        let slide = same_size.or_else(|| slides.find(|&slide| slide == 0 && is_end_vague));
        slide.ok_or_else(|| "it is from another kernel, whose code has another size than the recorded one".into())
    }

    /// The name of the function at a recorded address, and how far into it that is.
    pub fn function(&self, module: &Module, address: u64, slide: u64) -> Option<(&'a str, u64)> {
        // Modules move on their own, so only the file of the same boot knows them.
        if slide != 0 && module.kind != ModuleKind::Kernel {
            return None;
        }
        self.function_at(address.wrapping_add(slide))
    }

    /// As [`Self::function`], for an address of the same boot.
    pub fn function_at(&self, address: u64) -> Option<(&'a str, u64)> {
        /// The last symbol of a module is not followed by one that ends it.
        const LARGEST_FUNCTION: u64 = 1 << 20;
        let before = &self.0[..self.0.partition_point(|entry| entry.address <= address)];
        let start = before.last()?.address;
        // Of several names for one address, perf shows the last.
        let entry = before.iter().rev().take_while(|entry| entry.address == start).find(|entry| entry.is_code)?;
        (address - start < LARGEST_FUNCTION).then_some((entry.name, address - start))
    }
}
