//! What is mapped where in each process and in the kernel, and so which location an address is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Inode, Location, LocationIx, ModuleIx};

pub const KERNEL: &str = "[kernel.kallsyms]";

/// Executable memory with no file behind it, where a JIT compiler puts its code.
const ANONYMOUS: [&str; 8] = ["//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"];

#[derive(Clone, Copy)]
struct Mapping {
    end: u64,
    module: ModuleIx,
    /// Subtracted from an address in memory, it gives the module's own.
    bias: u64,
    /// The module is one function of the same name, as a BPF program is.
    is_function: bool,
}

#[derive(Default)]
pub struct Space {
    /// Spaces with the same version have the same mappings.
    pub version: u32,
    /// By start, and shared with the parent process until either maps more.
    mappings: Rc<BTreeMap<u64, Mapping>>,
    /// Where it was sampled, and as a return address.
    known: FxHashMap<u64, [Option<LocationIx>; 2]>,
    /// For addresses in no mapping.
    fallback: Option<ModuleIx>,
    /// The mappings from before an exec. Until the kernel has finished that, samples still show the old program's call.
    replaced: Option<Rc<BTreeMap<u64, Mapping>>>,
}

impl Space {
    fn map(&mut self, start: u64, mapping: Mapping, latest_version: &mut u32) {
        if start >= mapping.end {
            return;
        }
        let mappings = Rc::make_mut(&mut self.mappings);
        while let Some((&old_start, &old)) =
            mappings.range(..mapping.end).next_back().filter(|(_, old)| old.end > start)
        {
            mappings.remove(&old_start);
            mappings.extend((old.end > mapping.end).then_some((mapping.end, old)));
            mappings.extend((old_start < start).then_some((old_start, Mapping { end: start, ..old })));
        }
        mappings.insert(start, mapping);
        self.changed(latest_version);
    }

    fn changed(&mut self, latest_version: &mut u32) {
        *latest_version = latest_version.wrapping_add(1);
        (self.version, self.known) = (*latest_version, FxHashMap::default());
    }

    fn mapping(&self, address: u64) -> Option<&Mapping> {
        [&self.mappings].into_iter().chain(&self.replaced).find_map(|mappings| {
            mappings.range(..=address).next_back().map(|(_, mapping)| mapping).filter(|mapping| address < mapping.end)
        })
    }

    pub fn locate(&self, address: u64) -> Option<(ModuleIx, u64)> {
        self.mapping(address).map(|mapping| (mapping.module, address.wrapping_sub(mapping.bias)))
    }

    #[inline]
    pub fn location(&mut self, address: u64, is_return: bool, stacks: &mut StacksBuilder) -> LocationIx {
        let known = self.known.get(&address).and_then(|known| known[usize::from(is_return)]);
        known.unwrap_or_else(|| self.new_location(address, is_return, stacks))
    }

    #[inline(never)]
    fn new_location(&mut self, address: u64, is_return: bool, stacks: &mut StacksBuilder) -> LocationIx {
        let (module, own) = self.locate(address).map_or((self.fallback, address), |(module, own)| (Some(module), own));
        let function = self.mapping(address).filter(|mapping| mapping.is_function);
        let name = function.map(|function| stacks.built.modules[function.module.index()].path.clone());
        let location = Location { module, address: Some(own), is_return, ..Location::default() };
        let location = stacks.location(location, name.as_deref().map(FrameText::named).as_slice());
        *self.known.entry(address).or_default()[usize::from(is_return)].insert(location)
    }
}

pub struct NewMapping<'a> {
    pub pid: i32,
    pub addresses: Range<u64>,
    pub offset: u64,
    pub path: &'a str,
    /// With `--buildid-mmap`; otherwise empty.
    pub build_id: &'a [u8],
    pub inode: Option<Inode>,
}

#[derive(Default)]
pub struct Memory {
    /// By path.
    pub build_ids: FxHashMap<String, Vec<u8>>,
    kernel: Space,
    latest_version: u32,
    processes: FxHashMap<i32, Space>,
}

impl Memory {
    fn module(&self, path: &str, build_id: &[u8], stacks: &mut StacksBuilder) -> ModuleIx {
        let listed = self.build_ids.get(path).filter(|_| build_id.is_empty());
        stacks.module(path.trim_end_matches(" (deleted)"), listed.map_or(build_id, Vec::as_slice))
    }

    pub fn map(&mut self, new: NewMapping, stacks: &mut StacksBuilder) {
        let NewMapping { pid, addresses, offset, path, build_id, inode } = new;
        let (module, bias) = if ANONYMOUS.iter().any(|name| path.starts_with(name)) {
            (stacks.module(&format!("/tmp/perf-{pid}.map"), &[]), 0)
        } else {
            let module = self.module(path, build_id, stacks);
            let known = &mut stacks.built.modules[module.index()];
            known.code_offset = Some(known.code_offset.map_or(offset, |known| known.min(offset)));
            known.inode = if known.inode.is_none() || known.inode == inode { inode } else { Some(Inode::default()) };
            (module, addresses.start.wrapping_sub(offset))
        };
        self.processes.entry(pid).or_default().map(
            addresses.start,
            Mapping { end: addresses.end, module, bias, is_function: false },
            &mut self.latest_version,
        );
    }

    pub fn map_kernel(&mut self, new: NewMapping, stacks: &mut StacksBuilder) {
        // The kernel's name ends with that of a symbol, whose address stands in for the offset.
        if new.path.starts_with(KERNEL) {
            let module = self.module(KERNEL, new.build_id, stacks);
            let is_hidden = new.offset == 0 || new.offset >= new.addresses.end;
            stacks.built.modules[module.index()].loaded_at = (!is_hidden).then_some(new.offset..new.addresses.end);
            self.kernel.fallback = Some(module);
            self.kernel.changed(&mut self.latest_version);
        } else {
            let module = self.module(new.path, new.build_id, stacks);
            self.kernel.map(
                new.addresses.start,
                Mapping { end: new.addresses.end, module, bias: 0, is_function: false },
                &mut self.latest_version,
            );
        }
    }

    pub fn map_kernel_function(&mut self, addresses: Range<u64>, name: &str, stacks: &mut StacksBuilder) {
        let module = stacks.module(name, &[]);
        stacks.built.modules[module.index()].kind = tracedrop_model::ModuleKind::KernelModule;
        self.kernel.map(
            addresses.start,
            Mapping { end: addresses.end, module, bias: 0, is_function: true },
            &mut self.latest_version,
        );
    }

    pub fn fork(&mut self, pid: i32, parent: Option<i32>) {
        let parent = parent.and_then(|parent| self.processes.get(&parent));
        let (version, mappings) = parent.map(|parent| (parent.version, parent.mappings.clone())).unwrap_or_default();
        self.processes.insert(pid, Space { version, mappings, ..Space::default() });
    }

    pub fn exec(&mut self, pid: i32) {
        let space = self.processes.entry(pid).or_default();
        space.replaced = Some(std::mem::take(&mut space.mappings));
    }

    /// Samples may still follow, so only what can be worked out again is dropped.
    pub fn exit(&mut self, pid: i32) {
        self.processes.entry(pid).and_modify(|space| space.known = FxHashMap::default());
    }

    /// The kernel's and the process's, for a sample.
    #[inline]
    pub fn spaces(&mut self, pid: i32, is_in_kernel: bool) -> (&mut Space, &mut Space) {
        let process = self.processes.entry(pid).or_default();
        if !is_in_kernel && process.replaced.take().is_some() {
            process.changed(&mut self.latest_version);
        }
        (&mut self.kernel, process)
    }
}
