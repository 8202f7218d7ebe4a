//! The modules, places in the code and stacks of a snapshot.

use super::read::{SnapshotReader, below, optional};
use super::records::{self, Numbered, Record};
use super::write::Writer;
use crate::{FrameText, Inode, Location, LocationIx, Module, ModuleIx, ModuleKind, Stack, StackId};

impl Writer<'_> {
    fn module(&mut self, index: ModuleIx) -> u32 {
        self.modules.get(index.index()).unwrap_or_else(|| {
            let Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode } =
                &self.run.stacks.modules[index.index()];
            let loaded_at = loaded_at.as_ref().map(|range| (range.start, range.end));
            let (code_offset, has_relative_addresses) = (*code_offset, *has_relative_addresses);
            let (kind, inode) = (kind.number(), inode.map(|inode| (inode.number, inode.generation)));
            self.put(&Record::Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode });
            self.modules.add(index.index())
        })
    }

    /// With the names and lines that are known of it now, wherever they came from.
    pub(super) fn location(&mut self, index: LocationIx) -> u32 {
        self.locations.get(index.index()).unwrap_or_else(|| {
            let stacks = &self.run.stacks;
            let Location { module, address, symbol_offset, is_return, is_inlined } = stacks.locations[index.index()];
            let frames = stacks.frames().at(index).iter().map(|&frame| {
                let FrameText { name, file, line, first_line, function_file } = stacks.frames().text(frame);
                let [name, file, function_file] = [name, file, function_file.unwrap_or(file)].map(|it| self.text(it));
                records::Frame { name, file, line, function_file, first_line }
            });
            let (frames, module) = (frames.collect(), module.map(|module| self.module(module)));
            let (recorded_address, address) = (address, stacks.frames().address(index));
            self.put(&Record::Location {
                module,
                recorded_address,
                address,
                symbol_offset,
                is_return,
                is_inlined,
                frames,
            });
            self.locations.add(index.index())
        })
    }

    pub fn stack(&mut self, leaf: StackId) -> u32 {
        let stacks = &self.run.stacks;
        let callers = std::iter::successors(Some(leaf), |&stack| stacks.get(stack).parent);
        let unwritten: Vec<_> = callers.take_while(|stack| self.stacks.get(stack.index()).is_none()).collect();
        for stack in unwritten.into_iter().rev() {
            let parent = stacks.get(stack).parent.and_then(|parent| self.stacks.get(parent.index()));
            let location = self.location(stacks.get(stack).location);
            self.put(&Record::Stack { parent, location });
            self.stacks.add(stack.index());
        }
        self.stacks.add(leaf.index())
    }

    /// Chrome JSON gives a slice's stacks as the ids `sf` and `esf`.
    pub(super) fn named_stacks(&mut self, arguments: tracedrop_json::Value) {
        let run = self.run;
        for id in ["sf", "esf"].iter().filter(|_| !run.stacks.named.is_empty()).filter_map(|key| arguments.get(key)) {
            if let Some(&stack) = run.strings.find(&id.text()).and_then(|id| run.stacks.named.get(&id)) {
                let (id, stack) = (self.text(&id.text()), self.stack(stack));
                self.put(&Record::NamedStack { id, stack });
            }
        }
    }
}

impl SnapshotReader {
    pub(super) fn stack_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode } => {
                self.run.stacks.modules.push(Module {
                    path: path.to_owned(),
                    kind: ModuleKind::numbered(kind)?,
                    build_id: build_id.to_vec(),
                    loaded_at: loaded_at.map(|(start, end)| start..end),
                    code_offset,
                    has_relative_addresses,
                    inode: inode.map(|(number, generation)| Inode { number, generation }),
                })
            }
            Record::Location { module, recorded_address, address, symbol_offset, is_return, is_inlined, frames } => {
                let module = optional(module, |module| below(module, self.run.stacks.modules.len()).map(ModuleIx))?;
                let mut recorded = std::mem::take(&mut self.run.stacks.recorded);
                let frames =
                    frames.into_iter().map(|records::Frame { name, file, line, function_file, first_line }| {
                        let (name, file, function_file) =
                            (self.text(name)?, self.text(file)?, Some(self.text(function_file)?));
                        Some(recorded.intern(module, FrameText { name, file, line, first_line, function_file }))
                    });
                let frames = frames.collect::<Option<Vec<_>>>().filter(|frames| !frames.is_empty())?;
                recorded.push(address, &frames);
                self.run.stacks.recorded = recorded;
                self.run.stacks.locations.push(Location {
                    module,
                    address: recorded_address,
                    symbol_offset,
                    is_return,
                    is_inlined,
                });
            }
            Record::Stack { parent, location } => {
                let location = LocationIx(below(location, self.run.stacks.locations.len())?);
                let parent = optional(parent, |parent| self.stack(parent))?;
                self.run.stacks.nodes.push(Stack { parent, location });
            }
            Record::NamedStack { id, stack } => {
                let (id, stack) = (self.string(id)?, self.stack(stack)?);
                self.run.stacks.named.insert(id, stack);
            }
            _ => return None,
        }
        Some(())
    }
}
