//! Turns a copy of a thread's registers and stack into its callers.
//!
//! Only a binary's call frame information is followed. Where there is none the stack is cut: following the frame pointer
//! through code that may not keep one skips callers, or invents them.

use rustc_hash::FxHashMap;
use tracedrop_model::{Attachment, Module, ModuleIx, Source};

use crate::binaries_for;
use crate::call_frames::{CallFrames, Recipe, Registers, Step};
use crate::elf::{Architecture, Layout};
use crate::resolve::ModuleFiles;

const DEEPEST_STACK: usize = 4096;
/// Above these, an AArch64 return address has a signature.
const AARCH64_ADDRESS_BITS: u64 = (1 << 48) - 1;
const AARCH64_LINK_REGISTER: u16 = 30;

/// Why a stack lacks its outermost callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    NoTables,
    CopyEnded,
    TooDeep,
    NotRecorded,
}

impl Cut {
    pub const COUNT: usize = Self::NotRecorded as usize + 1;

    /// The name of the frame that stands in for the missing callers.
    pub fn frame_name(self) -> &'static str {
        match self {
            Self::NoTables => "[stack cut: no unwinding tables]",
            Self::CopyEnded => "[stack cut: end of the copy]",
            Self::TooDeep => "[stack cut: too deep]",
            Self::NotRecorded => "[stack cut: callers not recorded]",
        }
    }
}

#[derive(Default)]
struct ModuleTables {
    layout: Layout,
    call_frames: CallFrames,
    /// By the offset in the module's file.
    steps: FxHashMap<u64, Option<Step>>,
}

pub struct Unwinder {
    architecture: Architecture,
    sources: Vec<Source>,
    /// By module, once it has been met.
    tables: Vec<Option<ModuleTables>>,
}

impl Unwinder {
    /// Takes unwinding tables from the binaries among `sources`.
    pub fn new(architecture: Architecture, sources: &[Source]) -> Self {
        let mut sources = sources.to_vec();
        for source in &mut sources {
            if let Some(Attachment::UnwindTables { content, build_id }) = source.attachment.clone() {
                source.attachment = Some(Attachment::Binary { content, build_id });
            }
        }
        Self { architecture, sources, tables: Vec::new() }
    }

    /// Appends the sampled address and then the return addresses, and says why if they do not reach the thread's first
    /// function. `stack` starts at the stack pointer. `locate` gives the module and file offset of an address.
    pub fn unwind(
        &mut self,
        mut registers: Registers,
        stack: &[u8],
        modules: &[Module],
        locate: impl Fn(u64) -> Option<(ModuleIx, u64)>,
        addresses: &mut Vec<u64>,
    ) -> Result<(), Cut> {
        let (sp, pc, address_bits) = match self.architecture {
            Architecture::X86_64 => (7, 16, u64::MAX),
            Architecture::AArch64 => (31, 32, AARCH64_ADDRESS_BITS),
        };
        let top = registers[sp];
        let read = |address: u64| {
            let offset = usize::try_from(address.checked_sub(top)?).ok()?;
            Some(u64::from_le_bytes(*stack.get(offset..)?.first_chunk()?))
        };
        addresses.push(registers[pc]);
        let mut place = locate(registers[pc]).ok_or(Cut::NoTables)?;
        for _ in 0..DEEPEST_STACK {
            let step = self.step(place, modules).ok_or(Cut::NoTables)?;
            let Some(return_address) = &step.return_address else { return Ok(()) };
            let cfa = step.cfa.value(&registers, None, &read).ok_or(Cut::CopyEnded)?;
            let caller = return_address.value(&registers, Some(cfa), &read).ok_or(Cut::CopyEnded)? & address_bits;
            if caller == 0 {
                return Ok(());
            }
            let callee = registers;
            for (number, recipe) in &step.saved {
                // In an epilogue, what was popped already lies below the copy, and its register has the right value.
                if let Some((register, value)) =
                    registers.get_mut(usize::from(*number)).zip(recipe.value(&callee, Some(cfa), &read))
                {
                    *register = value;
                }
            }
            (registers[sp], registers[pc]) = (cfa, caller);
            // Every caller is given as the address after its instruction, as a return address is.
            let after = caller.wrapping_add(step.is_signal.into());
            let has_advanced = cfa > callee[sp] || cfa == callee[sp] && caller != callee[pc];
            place = locate(after.wrapping_sub(1)).filter(|_| has_advanced).ok_or(Cut::NoTables)?;
            addresses.push(after);
        }
        Err(Cut::TooDeep)
    }

    /// The caller of AArch64 code that has not saved its return address, which a chain of frame records therefore skips.
    /// See `get_leaf_frame_caller_aarch64` in tools/perf/util/arm64-frame-pointer-unwind-support.c.
    pub fn leaf_caller(&mut self, place: (ModuleIx, u64), link: u64, modules: &[Module]) -> Option<u64> {
        let recipe = self.step(place, modules)?.return_address.as_ref()?;
        matches!(recipe, Recipe::Register(AARCH64_LINK_REGISTER, 0)).then_some(link & AARCH64_ADDRESS_BITS)
    }

    #[inline]
    fn step(&mut self, (module, offset): (ModuleIx, u64), modules: &[Module]) -> Option<&Step> {
        if self.tables.len() <= module.index() {
            self.tables.resize_with(module.index() + 1, || None);
        }
        let load = || ModuleTables::load(&modules[module.index()], &self.sources).unwrap_or_default();
        let ModuleTables { layout, call_frames, steps } = self.tables[module.index()].get_or_insert_with(load);
        steps.entry(offset).or_insert_with(|| call_frames.step(layout.address(offset)?)).as_ref()
    }
}

impl ModuleTables {
    #[cold]
    fn load(module: &Module, sources: &[Source]) -> Option<Self> {
        let files = ModuleFiles::open(&binaries_for(module, sources), sources);
        let files = files.parse();
        let layout = files.first()?.1.layout(module.code_offset);
        Some(Self { layout, call_frames: CallFrames::read(&files)?, steps: FxHashMap::default() })
    }
}
