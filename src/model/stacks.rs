//! Call stacks, as a prefix tree of locations.
//!
//! A stack is a location and the stack that called it. A location is one place in the code, as it was recorded, and
//! stands for one frame, or for several where functions were inlined. Symbols that arrive later change only the
//! [`Frames`], so whatever holds a [`StackId`] stays valid.

use std::num::NonZeroU32;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Column, Frame, Frames, Shared, StrId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(NonZeroU32);

impl StackId {
    /// Below [`Stacks::count`], and above its parent's.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    #[inline]
    pub fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

crate::run::indexes!(LocationIx, ModuleIx);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack {
    pub parent: Option<StackId>,
    pub location: LocationIx,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub module: Option<ModuleIx>,
    /// As recorded: mostly an offset in the module's file, or in the kernel and JIT code an address in memory.
    /// [`Frames::address`] is the one to show.
    pub address: Option<u64>,
    /// How far `address` is into its function, where a file that names functions says so.
    pub symbol_offset: Option<u32>,
    /// `address` is where a call returns to, so the call itself is just before it.
    pub is_return: bool,
    /// Its one frame was inlined into its caller's, in a format that gives each inlined function a stack of its own.
    pub is_inlined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModuleKind {
    /// A program, a library or a script.
    User,
    Kernel,
    KernelModule,
    /// Code generated while running, named in `perf-PID.map`.
    Jit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// On the recorded machine.
    pub path: String,
    pub kind: ModuleKind,
    /// Empty when the file does not say.
    pub build_id: Vec<u8>,
    /// Where the kernel's code lay, which changes with each boot.
    pub loaded_at: Option<Range<u64>>,
    /// The offset in its file of the first page of code that was mapped.
    pub code_offset: Option<u64>,
    /// Its locations count from the lowest address of its segments, and not from the start of its file.
    pub has_relative_addresses: bool,
    /// Which file it was on the recorded machine. It is all zeros if several files had its path.
    pub inode: Option<Inode>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Inode {
    pub number: u64,
    /// Tells the file from others that had its number before or since. It is 0 on file systems that keep none.
    pub generation: u64,
}

impl Module {
    /// SQL's `module`: the last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(&self.path)
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, ModuleKind::Kernel | ModuleKind::KernelModule)
    }
}

#[derive(Clone, Default)]
pub struct Stacks {
    pub(crate) nodes: Shared<Column<Stack>>,
    pub locations: Shared<Vec<Location>>,
    pub modules: Vec<Module>,
    /// What the file itself says of each location.
    pub recorded: Shared<Frames>,
    /// The same with what binaries and symbol files add, once there are any.
    pub resolved: Shared<Option<Frames>>,
    /// The stacks that slices refer to, by the id (in the run's strings) that their file gives them.
    pub named: Shared<FxHashMap<StrId, StackId>>,
    /// The producer's own viewer lists inlined functions like any others, as pprof does, so every view here does too.
    pub splits_inlined: bool,
}

impl Stacks {
    /// Without them, no binary can give the module's code its names.
    pub fn has_addresses_in(&self, module: ModuleIx) -> bool {
        let mut own = self.locations.iter().filter(|location| location.module == Some(module)).peekable();
        own.peek().is_none() || own.any(|location| location.address.is_some())
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn get(&self, stack: StackId) -> Stack {
        self.nodes[stack.index()]
    }

    /// Parents precede their children.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (StackId, Stack)> {
        (0..self.count()).map(StackId::at).map(|id| (id, self.get(id)))
    }

    /// The best that is known of each location.
    #[inline]
    pub fn frames(&self) -> &Frames {
        self.resolved.as_ref().unwrap_or(&self.recorded)
    }

    /// The functions that stand for `location` unless the user asks for inlined ones, the outermost first.
    #[inline]
    pub fn shown_at(&self, location: LocationIx) -> &[Frame] {
        let frames = self.frames().at(location);
        if self.splits_inlined { frames } else { &frames[..1] }
    }

    /// Leaf first.
    pub fn locations_of(&self, stack: Option<StackId>) -> impl Iterator<Item = LocationIx> {
        let first = stack.map(|stack| self.get(stack));
        std::iter::successors(first, |stack| Some(self.get(stack.parent?))).map(|stack| stack.location)
    }

    /// Leaf first, inlined functions included.
    pub fn names_of(&self, stack: Option<StackId>) -> impl Iterator<Item = &str> {
        let frames = self.frames();
        let stack = self.locations_of(stack).flat_map(|location| frames.at(location).iter().rev());
        stack.map(|frame| frames.name(frame.function))
    }

    pub fn module(&self, module: Option<ModuleIx>) -> Option<&Module> {
        module.map(|module| &self.modules[module.index()])
    }
}
