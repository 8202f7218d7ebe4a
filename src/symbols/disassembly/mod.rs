//! A function's instructions, with their basic blocks, branch targets and source lines.

pub(crate) mod aarch64;
pub(crate) mod x86_64;

use std::ops::Range;

use rustc_hash::FxHashSet;
use tracedrop_model::{FunctionIx, LocationIx, Source, Stacks};

use crate::dwarf::Sections;
use crate::elf::Architecture;
use crate::resolve::{ModuleFiles, with_lines};
use crate::symbol_table::SymbolTable;
use crate::unnamed::UnnamedFunctions;
use crate::{binaries_for, missing_file};

/// Code whose function has no known bounds is shown from each sampled address, for this many bytes.
const WITHOUT_BOUNDS: u64 = 64;
const LONGEST_INSTRUCTION: u64 = 15;
const LONGEST_FUNCTION: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub architecture: Architecture,
    /// By address, as [`tracedrop_model::Frames::address`] has it. A function may be in several pieces.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    /// AT&T syntax on x86-64, as `perf annotate` shows it.
    pub text: String,
    /// In lower case, as the processor's manual has it.
    pub mnemonic: String,
    /// Where a direct jump or call leads.
    pub target: Option<u64>,
    /// The function there, unless the target is in this listing.
    pub target_name: Option<String>,
    /// Its basic block, numbered from 0. A call does not end one.
    pub block: u32,
    /// (file, line): first in the function itself, then in each function inlined there. Empty when unknown.
    pub lines: Vec<(String, u32)>,
    ends_block: bool,
}

/// The error says what to drop.
pub fn disassemble(stacks: &Stacks, function: FunctionIx, sources: &[Source]) -> Result<Listing, String> {
    let frames = stacks.frames();
    let locations = (0..stacks.locations.len() as u32).map(LocationIx);
    let locations = locations.filter(|&location| frames.at(location).iter().any(|frame| frame.function == function));
    let is_return = |location: LocationIx| u64::from(stacks.locations[location.index()].is_return);
    let mut sampled: Vec<_> = locations.filter_map(|at| Some((frames.address(at)?, is_return(at)))).collect();
    sampled.sort_unstable();
    let index = frames.function(function).module.filter(|_| !sampled.is_empty());
    let index = index.ok_or("This profile has no addresses, so there is no assembly to show.")?;
    let (module, binding) = (&stacks.modules[index.index()], frames.binding(index));
    let files = ModuleFiles::open(&binaries_for(module, sources), sources);
    let files = files.parse();
    let Some((_, elf)) = files.first().filter(|_| binding.is_some_and(|binding| binding.code.is_some())) else {
        return Err(match module.kind {
            _ if binding.is_some_and(|binding| binding.refusal.is_some()) => missing_file(stacks, index, sources),
            tracedrop_model::ModuleKind::User => format!("Drop {} to see its assembly.", module.path),
            tracedrop_model::ModuleKind::Kernel => "Drop the kernel's vmlinux to see its assembly.".into(),
            _ => "The code of kernel modules and JIT compilers is not in any file that can be dropped.".into(),
        });
    };
    let architecture = elf.architecture().ok_or("Only x86-64 and AArch64 code can be disassembled.")?;
    let table = SymbolTable::read(&files.iter().map(|(_, elf)| elf).collect::<Vec<_>>());
    let (mut instructions, unnamed) = (Vec::<Instruction>::new(), UnnamedFunctions::of(elf));
    for (address, is_return) in sampled {
        let (done, probe) = (instructions.last().map_or(0, Instruction::end), address.saturating_sub(is_return));
        let bounds = table.at(probe).map(|symbol| symbol.addresses.clone()).or_else(|| unnamed.at(probe));
        let Range { start, end } = bounds.unwrap_or(address..address.saturating_add(WITHOUT_BOUNDS));
        let end = end.min(start.saturating_add(LONGEST_FUNCTION));
        // The last instruction may reach past the end, and a decoder calls half of one bad.
        if let Some(code) =
            (start >= done).then(|| elf.code(&(start..end.saturating_add(LONGEST_INSTRUCTION)))).flatten()
        {
            let is_within = |instruction: &Instruction| instruction.address < end;
            match architecture {
                Architecture::X86_64 => instructions.extend(x86_64::decode(code, start).take_while(is_within)),
                Architecture::AArch64 => instructions.extend(aarch64::decode(code, start).take_while(is_within)),
            }
        }
    }
    number_blocks(&mut instructions);
    let own: FxHashSet<_> = instructions.iter().map(|instruction| instruction.address).collect();
    let debug = with_lines(&files).map(|(_, elf)| elf);
    let shared = ModuleFiles::shared_by(debug, sources);
    let shared = shared.parse();
    let sections = debug.map(|elf| Sections::read(elf, shared.first().map(|(_, elf)| elf)));
    let lines = sections.as_ref().and_then(Sections::lines);
    for instruction in &mut instructions {
        let outside = instruction.target.filter(|target| !own.contains(target));
        instruction.target_name = outside.and_then(|target| table.at(target)).map(|symbol| symbol.name());
        let frames = lines.iter().flat_map(|lines| lines.frames(instruction.address));
        instruction.lines =
            frames.filter(|frame| frame.line > 0).map(|frame| (frame.file.into(), frame.line)).collect();
    }
    Ok(Listing { architecture, instructions })
}

impl Instruction {
    fn end(&self) -> u64 {
        self.address.saturating_add(self.length.into())
    }
}

fn number_blocks(instructions: &mut [Instruction]) {
    let jumps = instructions.iter().filter(|instruction| instruction.ends_block);
    let targets: FxHashSet<_> = jumps.filter_map(|jump| jump.target).collect();
    for index in 1..instructions.len() {
        let (previous, address) = (&instructions[index - 1], instructions[index].address);
        let starts_block = previous.ends_block || previous.end() != address || targets.contains(&address);
        instructions[index].block = previous.block + u32::from(starts_block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(mut instructions: Vec<Instruction>) -> Vec<(String, u32, Option<u64>)> {
        number_blocks(&mut instructions);
        instructions.into_iter().map(|at| (at.mnemonic, at.block, at.target)).collect()
    }

    #[test]
    fn a_loop_is_a_block_and_a_call_does_not_end_one() {
        let expected = |names: [&str; 5], targets: [u64; 2]| -> Vec<_> {
            let targets = [None, Some(targets[0]), None, Some(targets[1]), None];
            names
                .into_iter()
                .zip([0, 1, 1, 1, 2])
                .zip(targets)
                .map(|((name, block), to)| (name.into(), block, to))
                .collect()
        };
        let x86_64 = b"\x31\xc0\xe8\xf9\x00\x00\x00\xff\xc8\x75\xf7\xc3";
        let found = shape(x86_64::decode(x86_64, 0x1000).collect());
        assert_eq!(found, expected(["xor", "call", "dec", "jne", "ret"], [0x1100, 0x1002]));
        let aarch64 = [0xd503201f_u32, 0x9400003f, 0xf1000400, 0x54ffffc1, 0xd65f03c0].map(u32::to_le_bytes);
        let found = shape(aarch64::decode(aarch64.as_flattened(), 0x1000).collect());
        assert_eq!(found, expected(["nop", "bl", "subs", "b.ne", "ret"], [0x1100, 0x1004]));
    }
}
