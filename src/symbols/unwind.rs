//! Turns a copy of a thread's registers and stack into its callers.
//!
//! framehop wants one address space, and a recording has one for each process. So each module is given a made-up place
//! of its own, and a code address is moved there before it is looked up.

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};
use tracedrop_model::{Attachment, Module, ModuleIx, Source};

use crate::binaries_for;
use crate::elf::{Architecture, Layout};
use crate::resolve::ModuleFiles;

const MODULE_ROOM: u64 = 1 << 32;
const DEEPEST_STACK: usize = 4096;
/// Above these, an AArch64 return address has a signature.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// AArch64's link register.
    pub lr: u64,
}

enum Machine {
    X86_64(UnwinderX86_64<Vec<u8>>, CacheX86_64),
    AArch64(UnwinderAarch64<Vec<u8>>, CacheAarch64),
}

pub struct Unwinder {
    machine: Machine,
    sources: Vec<Source>,
    /// By module, once it has been met.
    layouts: Vec<Option<Layout>>,
}

impl Unwinder {
    /// Takes unwinding tables from the binaries among `sources`. Where a module has none, it follows frame pointers.
    pub fn new(architecture: Architecture, sources: &[Source]) -> Self {
        let machine = match architecture {
            Architecture::X86_64 => Machine::X86_64(UnwinderX86_64::new(), CacheX86_64::new()),
            Architecture::AArch64 => Machine::AArch64(UnwinderAarch64::new(), CacheAarch64::new()),
        };
        let mut sources = sources.to_vec();
        for source in &mut sources {
            if let Some(Attachment::UnwindTables { content, build_id }) = source.attachment.clone() {
                source.attachment = Some(Attachment::Binary { content, build_id });
            }
        }
        Self { machine, sources, layouts: Vec::new() }
    }

    /// Appends the sampled address and then the return addresses. `stack` starts at the stack pointer. `locate` gives
    /// the module and file offset of an address; the walk ends before one that is in no code.
    pub fn unwind(
        &mut self,
        registers: Registers,
        stack: &[u8],
        modules: &[Module],
        locate: impl Fn(u64) -> Option<(ModuleIx, u64)>,
        addresses: &mut Vec<u64>,
    ) {
        let Registers { pc, sp, fp, lr } = registers;
        let mut read = |address: u64| {
            let offset = address.checked_sub(sp).and_then(|offset| usize::try_from(offset).ok());
            offset.and_then(|offset| stack.get(offset..)?.first_chunk()).map(|word| u64::from_le_bytes(*word)).ok_or(())
        };
        let mut x86_64 = UnwindRegsX86_64::new(pc, sp, fp);
        let mut aarch64 = UnwindRegsAarch64::new_with_ptr_auth_mask(PtrAuthMask(ADDRESS_BITS), lr, sp, fp);
        addresses.push(pc);
        let mut place = locate(pc);
        for depth in 0..DEEPEST_STACK {
            let Some((module, offset)) = place else { return };
            let moved = self.moved(module, &modules[module.index()], offset);
            let as_return = FrameAddress::from_return_address(moved).filter(|_| depth > 0);
            let frame = as_return.unwrap_or(FrameAddress::from_instruction_pointer(moved));
            let caller = match &mut self.machine {
                Machine::X86_64(unwinder, cache) => unwinder.unwind_frame(frame, &mut x86_64, cache, &mut read),
                Machine::AArch64(unwinder, cache) => unwinder.unwind_frame(frame, &mut aarch64, cache, &mut read),
            };
            let Ok(Some(caller)) = caller else { return };
            place = locate(caller);
            addresses.extend(place.map(|_| caller));
        }
    }

    /// The made-up address of the code at `offset` in the module's file.
    #[inline]
    fn moved(&mut self, index: ModuleIx, module: &Module, offset: u64) -> u64 {
        if self.layouts.len() <= index.index() {
            self.layouts.resize_with(index.index() + 1, || None);
        }
        let layout = match self.layouts[index.index()].take() {
            Some(layout) => layout,
            None => self.load(index, module).unwrap_or_default(),
        };
        let within = layout.address(offset).map(|address| address - layout.lowest_address());
        self.layouts[index.index()] = Some(layout);
        base_of(index) + within.unwrap_or(u64::MAX).min(MODULE_ROOM - 1)
    }

    #[cold]
    fn load(&mut self, index: ModuleIx, module: &Module) -> Option<Layout> {
        let files = ModuleFiles::open(&binaries_for(module, &self.sources), &self.sources);
        let files = files.parse();
        let (_, first) = files.first()?;
        let section = |name| files.iter().find_map(|(_, elf)| elf.section(name).filter(|data| !data.is_empty()));
        let (eh_frame, debug_frame) = (section(".eh_frame"), section(".debug_frame"));
        // framehop uses one of them. Built with no unwinding tables, a program still has those of its start-up code.
        let eh_frame = eh_frame.filter(|table| debug_frame.as_ref().is_none_or(|other| table.len() >= other.len()));
        let layout = first.layout(module.code_offset);
        let tables = ExplicitModuleSectionInfo {
            base_svma: layout.lowest_address(),
            text_svma: first.section_addresses(".text"),
            got_svma: first.section_addresses(".got"),
            eh_frame_svma: first.section_addresses(".eh_frame"),
            eh_frame: eh_frame.map(Into::into),
            eh_frame_hdr_svma: first.section_addresses(".eh_frame_hdr"),
            eh_frame_hdr: section(".eh_frame_hdr").map(Into::into),
            debug_frame: debug_frame.map(Into::into),
            ..ExplicitModuleSectionInfo::default()
        };
        let base = base_of(index);
        let module = framehop::Module::new(module.name().into(), base..base + MODULE_ROOM, base, tables);
        match &mut self.machine {
            Machine::X86_64(unwinder, _) => unwinder.add_module(module),
            Machine::AArch64(unwinder, _) => unwinder.add_module(module),
        }
        Some(layout)
    }
}

fn base_of(module: ModuleIx) -> u64 {
    (u64::from(module.0) + 1) * MODULE_ROOM
}
