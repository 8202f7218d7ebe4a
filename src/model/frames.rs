//! The functions, files and lines that a run's locations stand for.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use tracedrop_base::SourceId;

use crate::{LocationIx, ModuleIx, StrId, Strings};

/// The name of all the code in a module that has no symbol, unless its binary tells where the functions start.
pub const UNKNOWN_FUNCTION: &str = "[unknown]";

/// The name of a function in a stripped binary, of which only the address is known.
pub fn unnamed_function(start: u64) -> String {
    format!("[unknown {start:#x}]")
}

/// Whether `name` is [`UNKNOWN_FUNCTION`] or an [`unnamed_function`].
pub fn is_unnamed(name: &str) -> bool {
    name == UNKNOWN_FUNCTION || name.starts_with("[unknown 0x")
}

crate::run::indexes!(FunctionIx);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: StrId,
    pub module: Option<ModuleIx>,
    /// The source file that defines it. Its [`Frame`]s may have lines of other files, whose code was inlined or included.
    pub file: Option<StrId>,
    /// Where it starts, in formats that tell functions apart by that: a script has many that are anonymous.
    pub first_line: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: FunctionIx,
    pub file: Option<StrId>,
    /// In every frame but the innermost of a stack, the line of the call.
    pub line: Option<NonZeroU32>,
}

/// A [`Frame`] before it is interned. An empty name or file, and line 0, are unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameText<'a> {
    pub name: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// See [`Function::first_line`].
    pub first_line: u32,
    /// See [`Function::file`]. `None` says that it is `file`, as it always is in a script.
    pub function_file: Option<&'a str>,
}

impl<'a> FrameText<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }
}

/// Which of the open files describe one module.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Binding {
    /// The ELF file that has its instructions.
    pub code: Option<SourceId>,
    /// The file that named its functions.
    pub symbols: Option<SourceId>,
    /// The ELF file that gave its lines.
    pub lines: Option<SourceId>,
    /// Its binary was chosen by name: the recording has neither a build id nor function names to check that against.
    pub is_unverified: bool,
    /// A file that seems meant for it, and why it is not used.
    pub refusal: Option<(SourceId, String)>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Frames {
    pub strings: Strings,
    pub functions: Vec<Function>,
    /// By module; empty until symbols are dropped.
    pub bindings: Vec<Binding>,
    function_index: FxHashMap<Function, FunctionIx>,
    frames: Vec<Frame>,
    /// For each location, where its frames end, and its address.
    locations: Vec<(u32, Option<u64>)>,
}

impl Frames {
    /// Never empty. First the physical function, then each function inlined into the one before.
    #[inline]
    pub fn at(&self, location: LocationIx) -> &[Frame] {
        let start = location.index().checked_sub(1).map_or(0, |previous| self.locations[previous].0);
        &self.frames[start as usize..self.locations[location.index()].0 as usize]
    }

    /// The function whose machine code holds `location`, as `perf report` has it.
    #[inline]
    pub fn physical(&self, location: LocationIx) -> FunctionIx {
        self.at(location)[0].function
    }

    /// The frame whose line the code at `location` came from.
    #[inline]
    pub fn innermost(&self, location: LocationIx) -> Frame {
        self.frames[self.locations[location.index()].0 as usize - 1]
    }

    /// As a disassembly of the module has it, once its binary is known.
    pub fn address(&self, location: LocationIx) -> Option<u64> {
        self.locations[location.index()].1
    }

    #[inline]
    pub fn function(&self, function: FunctionIx) -> Function {
        self.functions[function.index()]
    }

    #[inline]
    pub fn name(&self, function: FunctionIx) -> &str {
        &self.strings[self.function(function).name]
    }

    pub fn file(&self, frame: Frame) -> Option<&str> {
        frame.file.map(|file| &self.strings[file])
    }

    /// With repeats.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().filter_map(|&frame| self.file(frame))
    }

    pub fn text(&self, frame: Frame) -> FrameText<'_> {
        let function = self.function(frame.function);
        FrameText {
            name: self.name(frame.function),
            file: self.file(frame).unwrap_or_default(),
            line: frame.line.map_or(0, NonZeroU32::get),
            first_line: function.first_line.map_or(0, NonZeroU32::get),
            function_file: Some(function.file.map_or("", |file| &self.strings[file])),
        }
    }

    pub fn binding(&self, module: ModuleIx) -> Option<&Binding> {
        self.bindings.get(module.index())
    }

    pub fn intern(&mut self, module: Option<ModuleIx>, text: FrameText) -> Frame {
        let is_named = !matches!(text.name, "" | UNKNOWN_FUNCTION);
        let name = self.strings.intern(if is_named { text.name } else { UNKNOWN_FUNCTION });
        let mut intern_path = |path: &str| (!path.is_empty()).then(|| self.strings.intern(path));
        let file = intern_path(text.file);
        let function_file = text.function_file.map_or(file, intern_path).filter(|_| is_named);
        let function = Function { name, module, file: function_file, first_line: NonZeroU32::new(text.first_line) };
        let function = *self.function_index.entry(function).or_insert_with(|| {
            self.functions.push(function);
            FunctionIx(self.functions.len() as u32 - 1)
        });
        Frame { function, file, line: NonZeroU32::new(text.line) }
    }

    /// Describes the next location. `frames` is not empty.
    pub fn push(&mut self, address: Option<u64>, frames: &[Frame]) {
        self.frames.extend_from_slice(frames);
        self.locations.push((self.frames.len() as u32, address));
    }
}
