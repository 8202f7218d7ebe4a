//! Gives a run's locations the names, lines and inlined frames that the dropped files have for them.

use object::Object;
use rustc_hash::FxHashMap;
use tracedrop_base::SourceId;
use tracedrop_model::{
    Attachment, Binding, Frame, FrameText, Frames, Location, LocationIx, Module, ModuleIx, ModuleKind, Pace, Source,
    Stacks, UNKNOWN_FUNCTION, is_unnamed, unnamed_function,
};
use tracedrop_trace::OpenRun;

use crate::dwarf::{Sections, SourceFrame};
use crate::elf::{self, Cache, Elf};
use crate::kallsyms::Kallsyms;
use crate::matching::{binaries, binaries_for, is_named_for, is_same_build, other_build};
use crate::symbol_table::SymbolTable;
use crate::unnamed::UnnamedFunctions;
use crate::{perf_map, placing, read_text, saved};

/// Functions inlined into one another, as JVM agents name them in a perf map.
const INLINED_INTO: &str = "->";

/// The frames for [`Stacks::resolved`], or `None` when no file has anything to do with `run`.
pub async fn resolve(run: &OpenRun, sources: &[Source], pace: &Pace) -> Option<Frames> {
    let stacks = &run.stacks;
    let mut by_module = vec![Vec::new(); stacks.modules.len()];
    for (index, location) in (0..).zip(&stacks.locations) {
        if let (Some(module), Some(_), false) = (location.module, location.address, location.is_inlined) {
            by_module[module.index()].push(LocationIx(index));
        }
    }
    let mut resolver = Resolver { stacks, sources, pace, frames: Frames::default(), found: Vec::new() };
    resolver.frames.bindings.resize(by_module.len(), Binding::default());
    resolver.found.resize(stacks.locations.len(), None);
    for (module, locations) in (0..).map(ModuleIx).zip(&by_module).filter(|(_, locations)| !locations.is_empty()) {
        if stacks.modules[module.index()].kind == ModuleKind::Jit {
            resolver.use_perf_map(module, locations).await;
        } else {
            resolver.use_binaries(module, locations).await;
        }
    }
    resolver.use_kallsyms(&by_module).await;
    resolver.use_saved_frames(run).await;
    for source in sources.iter().filter(|source| source.run == Some(run.id)) {
        if let Some(Attachment::Names(named)) = &source.attachment {
            resolver.use_names(named);
        }
    }
    resolver.finish()
}

struct Resolver<'a> {
    stacks: &'a Stacks,
    sources: &'a [Source],
    pace: &'a Pace,
    frames: Frames,
    /// By location: its address and its frames.
    found: Vec<Option<(u64, Vec<Frame>)>>,
}

/// The ELF files that [`Binding`] names, or that may be named there, open for reading.
pub struct ModuleFiles {
    caches: Vec<(SourceId, Cache)>,
}

impl ModuleFiles {
    pub fn open(ids: &[SourceId], sources: &[Source]) -> Self {
        let wanted = binaries(sources).filter(|binary| ids.contains(&binary.id));
        Self { caches: wanted.map(|binary| (binary.id, elf::cache(binary.content))).collect() }
    }

    /// Those with code come first.
    pub fn parse(&self) -> Vec<(SourceId, Elf<'_>)> {
        let mut files: Vec<_> =
            self.caches.iter().filter_map(|(id, cache)| Some((*id, Elf::parse(cache).ok()?))).collect();
        files.sort_by_key(|(_, elf)| !elf.has_code());
        files
    }

    /// The file that `elf`'s debug information continues in.
    pub fn shared_by(elf: Option<&Elf>, sources: &[Source]) -> Self {
        let build_id = elf.and_then(|elf| elf.file.gnu_debugaltlink().ok()?).map_or(&[][..], |(_, build_id)| build_id);
        let shared = binaries(sources).find(|binary| is_same_build(binary.build_id, build_id));
        Self::open(shared.map(|binary| binary.id).as_slice(), sources)
    }
}

pub fn with_lines<'a, 'b>(files: &'b [(SourceId, Elf<'a>)]) -> Option<&'b (SourceId, Elf<'a>)> {
    files.iter().find(|(_, elf)| elf.has_section(".debug_line"))
}

impl<'a> Resolver<'a> {
    fn recorded(&self, location: LocationIx) -> (Location, Option<&'a str>) {
        let name = self.stacks.recorded.name(self.stacks.recorded.physical(location));
        (self.stacks.locations[location.index()], (name != UNKNOWN_FUNCTION).then_some(name))
    }

    fn set(&mut self, location: LocationIx, address: u64, frames: &[FrameText]) {
        let module = self.stacks.locations[location.index()].module;
        let frames = frames.iter().map(|&text| self.frames.intern(module, text)).collect();
        self.found[location.index()] = Some((address, frames));
    }

    async fn use_binaries(&mut self, module_ix: ModuleIx, locations: &[LocationIx]) {
        let module = &self.stacks.modules[module_ix.index()];
        let files = ModuleFiles::open(&binaries_for(module, self.sources), self.sources);
        let files = files.parse();
        let Some((first_id, first)) = files.first() else {
            self.frames.bindings[module_ix.index()].refusal = other_build(module, self.sources);
            return;
        };
        self.pace.set_activity(format!("Reading the symbols of {}", module.name()));
        self.pace.pause().await;
        let table = SymbolTable::read(&files.iter().map(|(_, elf)| elf).collect::<Vec<_>>());
        let places: Vec<_> = locations.iter().map(|&location| self.recorded(location)).collect();
        let addresses = match placing::place(module, first, &table, &places) {
            Ok(addresses) => addresses,
            Err(reason) => return self.frames.bindings[module_ix.index()].refusal = Some((*first_id, reason)),
        };
        let debug = with_lines(&files);
        let shared = ModuleFiles::shared_by(debug.map(|(_, elf)| elf), self.sources);
        let shared = shared.parse();
        let sections = debug.map(|(_, elf)| Sections::read(elf, shared.first().map(|(_, elf)| elf)));
        let lines = sections.as_ref().and_then(Sections::lines);
        // Only the command opens a file under its whole recorded path, and only when it has the recorded inode.
        let is_file_that_ran = self.sources[first_id.0 as usize].name == module.path;
        self.frames.bindings[module_ix.index()] = Binding {
            code: first.has_code().then_some(*first_id),
            symbols: Some(files.iter().find(|(_, elf)| elf.has_section(".symtab")).map_or(*first_id, |(id, _)| *id)),
            lines: debug.map(|(id, _)| *id).filter(|_| lines.is_some()),
            is_unverified: is_unchecked(module, &places) && !is_file_that_ran,
            refusal: None,
        };
        let lists_inlined = self.stacks.locations.iter().any(|it| it.is_inlined && it.module == Some(module_ix));
        let (mut files_of_symbols, unnamed) = (FxHashMap::default(), UnnamedFunctions::of(first));
        for ((&location, (recorded, name)), address) in locations.iter().zip(places).zip(addresses) {
            let Some(address) = address else { continue };
            let probe = address.saturating_sub(recorded.is_return.into());
            let found = lines.as_ref().map(|lines| lines.frames(probe)).unwrap_or_default();
            let mut frames: Vec<_> = match &found[..] {
                [] => self.stacks.recorded.at(location).iter().map(|&frame| self.stacks.recorded.text(frame)).collect(),
                found => found.iter().map(SourceFrame::text).collect(),
            };
            // The recording's own inlined frames would come twice.
            frames.truncate(if lists_inlined && name.is_some() { 1 } else { frames.len() });
            let symbol = table.at(probe).or_else(|| table.at(address));
            let symbol_name = symbol.filter(|_| name.is_none()).map(|symbol| symbol.name());
            frames[0].name = name.or(symbol_name.as_deref()).unwrap_or(frames[0].name);
            let stripped = matches!(frames[0].name, "" | UNKNOWN_FUNCTION).then(|| unnamed.at(probe)).flatten();
            let stand_in = stripped.map(|function| unnamed_function(function.start));
            frames[0].name = stand_in.as_deref().unwrap_or(frames[0].name);
            // One symbol is one function, as in `perf report`, whichever files its lines come from.
            if let Some((lines, start)) = lines.as_ref().zip(symbol.map(|symbol| symbol.addresses.start)) {
                frames[0].function_file = Some(files_of_symbols.entry(start).or_insert_with(|| lines.file_at(start)));
            }
            self.set(location, address, &frames);
            if self.pace.is_due(256) {
                self.pace.pause().await;
            }
        }
    }

    async fn use_perf_map(&mut self, module: ModuleIx, locations: &[LocationIx]) {
        let maps = (0..).map(SourceId).zip(self.sources).filter_map(|(id, source)| match &source.attachment {
            Some(Attachment::JitSymbols(text)) if is_named_for(source, &self.stacks.modules[module.index()]) => {
                Some((id, text))
            }
            _ => None,
        });
        let Some((id, text)) = maps.last() else { return };
        let Ok(text) = read_text(text.stream()).await else { return };
        self.frames.bindings[module.index()].symbols = Some(id);
        let mut unnamed: Vec<_> = self.unnamed(locations).collect();
        unnamed.sort_by_key(|&(_, address)| address);
        let names = perf_map::names(&text, &unnamed.iter().map(|&(_, address)| address).collect::<Vec<_>>());
        for ((location, address), name) in unnamed.into_iter().zip(names) {
            self.set(location, address, &jit_frames(name.unwrap_or_default()));
        }
    }

    fn unnamed(&self, locations: &[LocationIx]) -> impl Iterator<Item = (LocationIx, u64)> {
        locations.iter().filter_map(|&location| match self.recorded(location) {
            (Location { address: Some(address), .. }, None) => Some((location, address)),
            _ => None,
        })
    }

    /// Names whatever kernel code a `vmlinux` has not.
    async fn use_kallsyms(&mut self, by_module: &[Vec<LocationIx>]) {
        let modules = self.stacks.modules.iter().zip(by_module).enumerate();
        let modules: Vec<_> =
            modules.filter(|(_, (module, locations))| module.is_kernel() && !locations.is_empty()).collect();
        let kernel = self.stacks.modules.iter().find(|module| module.kind == ModuleKind::Kernel);
        let (mut best, mut refusal) = (None, None);
        for (id, source) in (0..).map(SourceId).zip(self.sources).filter(|_| !modules.is_empty()) {
            let Some(Attachment::KernelSymbols(text)) = &source.attachment else { continue };
            let Ok(text) = read_text(text.stream()).await else { continue };
            let table = Kallsyms::parse(&text);
            let slide = table.slide(kernel.and_then(|kernel| kernel.loaded_at.as_ref())).and_then(|slide| {
                let agrees =
                    modules.iter().all(|(_, (module, locations))| self.agrees(&table, slide, module, locations));
                agrees
                    .then_some(slide)
                    .ok_or_else(|| "it is from another boot, and disagrees with the recorded names".into())
            });
            match slide {
                // The file of the same boot is better, as it knows the modules too.
                Ok(slide) if slide == 0 || best.is_none() => {
                    let names = modules.iter().flat_map(|(_, (module, locations))| {
                        let unnamed =
                            self.unnamed(locations).filter(|(location, _)| self.found[location.index()].is_none());
                        unnamed.filter_map(|(at, address)| {
                            Some((at, address, table.function(module, address, slide)?.0.to_owned()))
                        })
                    });
                    best = Some((id, names.collect::<Vec<_>>()));
                }
                Ok(_) => {}
                Err(reason) => refusal = Some((id, reason)),
            }
            self.pace.breathe().await;
        }
        for (index, _) in modules {
            let binding = &mut self.frames.bindings[index];
            binding.symbols = binding.symbols.or(best.as_ref().map(|(id, _)| *id));
            binding.refusal = binding.refusal.take().or(refusal.clone().filter(|_| binding.symbols.is_none()));
        }
        for (location, address, name) in best.into_iter().flat_map(|(_, names)| names) {
            self.set(location, address, &[FrameText::named(&crate::demangle(&name))]);
        }
    }

    fn agrees(&self, table: &Kallsyms, slide: u64, module: &Module, locations: &[LocationIx]) -> bool {
        let mut recorded = locations.iter().map(|&location| self.recorded(location));
        module.kind != ModuleKind::Kernel
            || recorded.all(|(location, name)| {
                let found = location.address.and_then(|address| table.function(module, address, slide));
                match (name, location.symbol_offset) {
                    (None, _) => true,
                    (_, Some(offset)) => found.is_some_and(|(_, found)| found == u64::from(offset)),
                    (name, None) => found.map(|(found, _)| found) == name,
                }
            })
    }

    /// Stands in for the binaries that a saved page left out.
    async fn use_saved_frames(&mut self, run: &OpenRun) {
        for (id, source) in (0..).map(SourceId).zip(self.sources) {
            let Some(Attachment::SavedFrames(text)) = &source.attachment else { continue };
            let Ok(json) = read_text(text.stream()).await else { continue };
            for saved in saved::read_frames(&json, run, self.sources) {
                if self.found[saved.location.index()].is_none() {
                    let frames = saved.frames.iter().map(saved::SavedFrame::text);
                    self.set(saved.location, saved.address, &frames.collect::<Vec<_>>());
                    let recorded = [self.recorded(saved.location)];
                    let binding = &mut self.frames.bindings[saved.module.index()];
                    if *binding.symbols.get_or_insert(id) == id {
                        let module = &self.stacks.modules[saved.module.index()];
                        binding.is_unverified |= module.kind == ModuleKind::User && is_unchecked(module, &recorded);
                    }
                }
            }
        }
    }

    /// Names whatever is still unknown as another encoding of the run does.
    fn use_names(&mut self, named: &Stacks) {
        fn place(stacks: &Stacks, location: LocationIx) -> Option<(&str, u64)> {
            let Location { module, address, .. } = stacks.locations[location.index()];
            Some((stacks.module(module)?.name(), address?))
        }
        let all = |stacks: &Stacks| (0..stacks.locations.len() as u32).map(LocationIx);
        let known = all(named).filter(|&at| named.recorded.name(named.recorded.physical(at)) != UNKNOWN_FUNCTION);
        let known: FxHashMap<_, _> = known.filter_map(|at| Some((place(named, at)?, at))).collect();
        for location in all(self.stacks) {
            let Some(place) = place(self.stacks, location) else { continue };
            let found = self.found[location.index()].as_ref();
            let is_unknown = found.is_none_or(|(_, frames)| is_unnamed(self.frames.name(frames[0].function)));
            if let Some(&same) = known.get(&place).filter(|_| is_unknown) {
                let frames: Vec<_> = named.recorded.at(same).iter().map(|&frame| named.recorded.text(frame)).collect();
                self.set(location, found.map_or(place.1, |(address, _)| *address), &frames);
            }
        }
    }

    fn finish(self) -> Option<Frames> {
        let Self { stacks, mut frames, found, .. } = self;
        if frames.bindings.iter().all(|binding| *binding == Binding::default()) && found.iter().all(Option::is_none) {
            return None;
        }
        for ((index, location), found) in (0..).map(LocationIx).zip(&stacks.locations).zip(found) {
            let (address, found) = found.map(|(address, found)| (Some(address), found)).unwrap_or_else(|| {
                let recorded = stacks.recorded.at(index).iter().map(|&frame| stacks.recorded.text(frame));
                (location.address, recorded.map(|text| frames.intern(location.module, text)).collect())
            });
            frames.push(address, &found);
        }
        Some(frames)
    }
}

/// Whether the recording has neither a build id nor names that a binary can be checked against.
fn is_unchecked(module: &Module, places: &[(Location, Option<&str>)]) -> bool {
    module.build_id.is_empty() && places.iter().all(|(_, name)| name.is_none())
}

/// The physical function, then those inlined into it.
pub fn jit_frames(name: &str) -> Vec<FrameText<'_>> {
    name.split(INLINED_INTO).map(FrameText::named).collect()
}
