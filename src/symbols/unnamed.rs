//! The functions of stripped code. They have no symbols, but each still has an entry in `.eh_frame`, which the Linux
//! Standard Base describes under "Exception Frames", and that entry says where the function starts and ends.

use std::cell::OnceCell;
use std::ops::Range;

use addr2line::gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};

use crate::elf::Elf;

pub struct UnnamedFunctions<'a, 'b> {
    binary: &'b Elf<'a>,
    /// By start. They are read only when some address turns out to have no symbol.
    ranges: OnceCell<Vec<Range<u64>>>,
}

impl<'a, 'b> UnnamedFunctions<'a, 'b> {
    pub fn of(binary: &'b Elf<'a>) -> Self {
        Self { binary, ranges: OnceCell::new() }
    }

    /// The addresses of the function that holds `address`.
    pub fn at(&self, address: u64) -> Option<Range<u64>> {
        let ranges = self.ranges.get_or_init(|| read_ranges(self.binary).unwrap_or_default());
        let after = ranges.partition_point(|range| range.start <= address);
        ranges[..after].last().filter(|range| range.contains(&address)).cloned()
    }
}

fn read_ranges(binary: &Elf) -> Option<Vec<Range<u64>>> {
    let content = binary.section(".eh_frame")?;
    let mut table = EhFrame::new(&content, LittleEndian);
    table.set_address_size(8);
    let bases = BaseAddresses::default().set_eh_frame(binary.section_addresses(".eh_frame")?.start);
    let (mut entries, mut ranges) = (table.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
        {
            ranges.push(function.initial_address()..function.end_address());
        }
    }
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    Some(ranges)
}
