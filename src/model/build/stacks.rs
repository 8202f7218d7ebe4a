//! Interns modules, locations and stacks.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Column, Frame, FrameText, Location, LocationIx, Module, ModuleIx, ModuleKind, Stack, StackId, Stacks};

#[derive(Default)]
pub struct StacksBuilder {
    /// Importers fill in what else they know of modules, and the named stacks, directly.
    pub built: Stacks,
    modules: FxHashMap<String, Vec<ModuleIx>>,
    locations: HashTable<LocationIx>,
    /// By stack. Most have one callee or a usual one, which was seen first and is found here without hashing.
    first_callees: Column<Option<(LocationIx, StackId)>>,
    other_stacks: HashTable<(Stack, StackId)>,
    frames: Vec<Frame>,
}

impl StacksBuilder {
    /// `build_id` is empty when it is not known.
    pub fn module(&mut self, path: &str, build_id: &[u8]) -> ModuleIx {
        let modules = &mut self.built.modules;
        let mut builds = self.modules.get(path).into_iter().flatten().copied();
        builds.find(|module| modules[module.index()].build_id == build_id).unwrap_or_else(|| {
            let module = ModuleIx(modules.len() as u32);
            modules.push(Module {
                path: path.into(),
                kind: kind_of(path),
                build_id: build_id.into(),
                loaded_at: None,
                code_offset: None,
                has_relative_addresses: false,
                inode: None,
            });
            self.modules.entry(path.into()).or_default().push(module);
            module
        })
    }

    /// `frames` has the physical function first, then those inlined into it. It is empty when only the address is known.
    /// This hashes every name, so an importer remembers the answer for what it sees again and again.
    pub fn location(&mut self, location: Location, frames: &[FrameText]) -> LocationIx {
        let Stacks { locations, recorded, .. } = &mut self.built;
        let unknown = frames.is_empty().then(FrameText::default);
        self.frames.clear();
        self.frames.extend(frames.iter().chain(&unknown).map(|&text| recorded.intern(location.module, text)));
        let key = (location, &self.frames[..]);
        let key_of = |known: &LocationIx| (locations[known.index()], recorded.at(*known));
        let hash_of = |known: &LocationIx| FxBuildHasher.hash_one(key_of(known));
        let entry = self.locations.entry(FxBuildHasher.hash_one(key), |known| key_of(known) == key, hash_of);
        let found = *entry.or_insert(LocationIx(locations.len() as u32)).get();
        if found.index() == locations.len() {
            locations.push(location);
            recorded.push(location.address, &self.frames);
        }
        found
    }

    /// The stack in which `parent` has called `location`.
    #[inline]
    pub fn push(&mut self, parent: Option<StackId>, location: LocationIx) -> StackId {
        match parent.map(|parent| self.first_callees[parent.index()]) {
            Some(Some((first, id))) if first == location => id,
            _ => self.push_other(Stack { parent, location }),
        }
    }

    #[inline(never)]
    fn push_other(&mut self, stack: Stack) -> StackId {
        let new = StackId::at(self.built.count());
        let id = match stack.parent.map(|parent| &mut self.first_callees[parent.index()]) {
            Some(first @ None) => first.insert((stack.location, new)).1,
            _ => {
                let entry =
                    self.other_stacks.entry(hash(stack), |(known, _)| *known == stack, |&(known, _)| hash(known));
                entry.or_insert((stack, new)).get().1
            }
        };
        if id == new {
            self.built.nodes.push(stack);
            self.first_callees.push(None);
        }
        id
    }

    /// `locations` has the root first.
    pub fn stack(&mut self, locations: impl IntoIterator<Item = LocationIx>) -> Option<StackId> {
        locations.into_iter().fold(None, |parent, location| Some(self.push(parent, location)))
    }
}

#[inline]
fn hash(stack: Stack) -> u64 {
    FxBuildHasher.hash_one((stack.parent.map_or(0, |parent| parent.index() as u32 + 1), stack.location.0))
}

/// By the names that perf gives them.
fn kind_of(path: &str) -> ModuleKind {
    const USER_REGIONS: [&str; 7] = ["[vdso", "[vsyscall", "[heap", "[stack", "[anon", "[uprobes", "[JIT"];
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_bracketed = path.starts_with('[') && !USER_REGIONS.iter().any(|region| path.starts_with(region));
    if name.starts_with("[kernel.kallsyms]") || name.starts_with("vmlinux") {
        ModuleKind::Kernel
    } else if is_bracketed || name.ends_with(".ko") || name.contains(".ko.") || name.starts_with("bpf_prog_") {
        ModuleKind::KernelModule
    } else if name.starts_with("perf-") && name.ends_with(".map") {
        ModuleKind::Jit
    } else {
        ModuleKind::User
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacks_share_their_prefixes_and_expand_inlined_frames() {
        let mut builder = StacksBuilder::default();
        let module = Some(builder.module("/opt/app", &[]));
        let mut at = |address, names: &[&str]| {
            let frames: Vec<_> = names.iter().map(|name| FrameText::named(name)).collect();
            builder.location(Location { module, address: Some(address), ..Location::default() }, &frames)
        };
        let (main, hit, bare) = (at(1, &["main"]), at(2, &["hit", "dot"]), at(3, &[]));
        assert_eq!(at(2, &["hit", "dot"]), hit);
        let stacks = [[main, hit], [main, bare], [main, hit]].map(|stack| builder.stack(stack));
        assert_eq!((stacks[0], builder.built.count()), (stacks[2], 3));
        assert_eq!(builder.built.names_of(stacks[0]).collect::<Vec<_>>(), ["dot", "hit", "main"]);
        assert_eq!(builder.built.names_of(stacks[1]).collect::<Vec<_>>(), ["[unknown]", "main"]);
    }
}
