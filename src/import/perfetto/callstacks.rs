//! Call stacks, which a sequence interns as frames in mappings (protos/perfetto/trace/profiling/profile_common.proto).

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, StackId};
use tracedrop_symbols::demangle;

use super::sequence::{Sequence, interned};
use crate::protobuf::{Wire, or_default};

/// Of the parts of a mapping's path, each of which may be long and is written only once.
const MOST_PATH_PARTS: usize = 64;

/// The `AddressSymbols` of one module, by address.
type ModuleSymbols = FxHashMap<u64, Box<[u8]>>;

#[derive(Default)]
pub struct Callstacks {
    /// What `traceconv symbolize` has appended to the trace, by path and build id.
    symbols: FxHashMap<(String, Vec<u8>), ModuleSymbols>,
}

/// What a sequence's interned frames and call stacks have become.
#[derive(Default)]
pub struct StackCache {
    locations: FxHashMap<u64, LocationIx>,
    stacks: FxHashMap<(u64, Option<StackId>), Option<StackId>>,
}

impl Callstacks {
    /// A `ModuleSymbols`.
    pub fn add_symbols(&mut self, module: Wire) {
        let [_, path, build_id] = module.by_number().map(or_default);
        let addresses = self.symbols.entry((path.text().into_owned(), build_id.bytes().to_vec())).or_default();
        let address_of = |symbols: Wire| or_default(symbols.by_number::<2>()[1]).unsigned();
        addresses.extend(module.repeated(3).map(|symbols| (address_of(symbols), symbols.bytes().into())));
    }

    /// The stack `id`, as called from `root`. `None` if the sequence has no such stack, or if that is empty.
    pub fn interned(
        &self,
        id: u64,
        root: Option<StackId>,
        sequence: &mut Sequence,
        stacks: &mut StacksBuilder,
    ) -> Option<StackId> {
        if let Some(&known) = sequence.stack_cache.stacks.get(&(id, root)) {
            return known;
        }
        let callstack = sequence.message(interned::CALLSTACK, Wire::Varint(id))?;
        let frames: Vec<_> = callstack.repeated(2).flat_map(Wire::varints).collect();
        let mut stack = root;
        for frame in frames {
            let known = sequence.stack_cache.locations.get(&frame).copied();
            let location = known.unwrap_or_else(|| self.location(frame, sequence, stacks));
            sequence.stack_cache.locations.insert(frame, location);
            stack = Some(stacks.push(stack, location));
        }
        *sequence.stack_cache.stacks.entry((id, root)).or_insert(stack)
    }

    fn location(&self, id: u64, sequence: &Sequence, stacks: &mut StacksBuilder) -> LocationIx {
        let string = |kind, id: Option<Wire>| or_default(sequence.string(kind, or_default(id)));
        let frame = or_default(sequence.message(interned::FRAME, Wire::Varint(id)));
        let [_, _, name, mapping, address, file, line] = frame.by_number();
        let mapping = or_default(sequence.message(interned::MAPPING, or_default(mapping)));
        let [_, _, build_id, _, _, _, load_bias] = mapping.by_number();
        let parts = mapping.repeated(7).flat_map(Wire::varints).take(MOST_PATH_PARTS);
        let path: String =
            parts.map(|part| format!("/{}", string(interned::MAPPING_PATH, Some(Wire::Varint(part))).text())).collect();
        let key = (path, string(interned::BUILD_ID, build_id).bytes().to_vec());

        let symbols = address.and_then(|address| self.symbols.get(&key)?.get(&address.unsigned()));
        // The lines are listed from the innermost inlined function outwards.
        let lines = symbols.into_iter().flat_map(|symbols| Wire::Bytes(symbols).repeated(2));
        let mut lines: Vec<_> = lines.map(|line| line.by_number::<4>().map(or_default)).collect();
        lines.reverse();
        let name = string(interned::FUNCTION_NAME, name);
        if lines.is_empty() && !name.bytes().is_empty() {
            lines.push([name, name, string(interned::SOURCE_PATH, file), or_default(line)]);
        }
        let module = match key.0.as_str() {
            "" | "/" => None,
            "/kernel" => Some(stacks.module("[kernel.kallsyms]", &[])),
            path => Some(
                stacks
                    .module(path.strip_prefix('/').filter(|rest| rest.starts_with(['[', '/'])).unwrap_or(path), &key.1),
            ),
        };
        // A frame has the address that the linker gave its code, and the model wants the offset in the file.
        let address = address.map(|address| address.unsigned().wrapping_sub(or_default(load_bias).unsigned()));
        let location =
            Location { module, address: address.filter(|&at| module.is_some() && at != 0), ..Location::default() };
        add_location(location, &lines, stacks)
    }
}

/// An `InlineCallstack`, which has its root first.
pub fn inline_stack(callstack: Wire, root: Option<StackId>, stacks: &mut StacksBuilder) -> Option<StackId> {
    callstack.repeated(1).fold(root, |parent, frame| {
        let location = add_location(Location::default(), &[frame.by_number().map(or_default)], stacks);
        Some(stacks.push(parent, location))
    })
}

/// Each of `lines` has a function, a file and a line in its places 1 to 3.
fn add_location(location: Location, lines: &[[Wire; 4]], stacks: &mut StacksBuilder) -> LocationIx {
    let texts: Vec<_> =
        lines.iter().map(|[_, name, file, _]| (demangle(&name.text()).into_owned(), file.text())).collect();
    // In native code, a line's file need not be its function's.
    let function_file = location.address.map(|_| "");
    let frames = texts.iter().zip(lines).map(|((name, file), [.., line])| FrameText {
        file,
        line: line.unsigned() as u32,
        function_file,
        ..FrameText::named(name)
    });
    stacks.location(location, &frames.collect::<Vec<_>>())
}
