//! Stack traces, with methods named as `jfr print` names them (PrettyWriter.java).

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, StackId};
use tracedrop_symbols::Cut;

use super::chunk::Value;

/// async-profiler writes a C or kernel function as a method with one of these descriptors, whose class is its library.
const NATIVE_DESCRIPTORS: [&str; 3] = ["", "()L;", "(Lk;)L;"];

/// What has been read of one chunk, by its keys.
#[derive(Default)]
pub struct ChunkStacks<'a> {
    stacks: FxHashMap<i64, Option<StackId>>,
    /// By the bytes of a frame, which are quicker to look up than to read.
    locations: FxHashMap<&'a [u8], Option<LocationIx>>,
    path: Vec<LocationIx>,
}

impl<'a> ChunkStacks<'a> {
    pub fn stack(&mut self, trace: Value<'a>, builder: &mut StacksBuilder) -> Option<StackId> {
        *self.stacks.entry(trace.key()?).or_insert_with(|| {
            let [is_truncated, frames] = trace.fields(["truncated", "frames"]);
            for (frame, bytes) in frames.into_iter().flat_map(Value::items) {
                self.path.extend(*self.locations.entry(bytes).or_insert_with(|| locate(frame, builder)));
            }
            if is_truncated.and_then(Value::integer) == Some(1) {
                self.path.push(builder.location(Location::default(), &[FrameText::named(Cut::TooDeep.frame_name())]));
            }
            builder.stack(self.path.drain(..).rev())
        })
    }
}

/// `None` for the hidden methods that the JVM makes up for lambdas, whose names differ from run to run.
fn locate(frame: Value, builder: &mut StacksBuilder) -> Option<LocationIx> {
    let [method, line, kind] = frame.fields(["method", "lineNumber", "type"]);
    // An `int` is written as its 32 bits, and -1 is no line.
    let line = (line.and_then(Value::integer).unwrap_or(0) as i32).try_into().unwrap_or(0);
    let is_inlined = kind.and_then(Value::text).is_some_and(|kind| kind == "Inlined");
    let [class, name, descriptor, is_hidden] = method?.fields(["type", "name", "descriptor", "hidden"]);
    if is_hidden.and_then(Value::integer) == Some(1) {
        return None;
    }
    let class = class.and_then(|class| class.fields(["name"])[0]);
    let [class, name, descriptor] =
        [class, name, descriptor].map(|text| text.and_then(Value::text).unwrap_or_default());
    let location = Location { is_inlined, ..Location::default() };
    if NATIVE_DESCRIPTORS.contains(&&*descriptor) {
        let module = (!class.is_empty()).then(|| builder.module(&class, &[]));
        return Some(builder.location(Location { module, ..location }, &[FrameText::named(&name)]));
    }
    let name = format!("{}.{name}({})", class.replace('/', "."), parameters(&descriptor).join(", "));
    // A recording names no source files. This is where Java's rules put the outermost class.
    let file = format!("{}.java", class.split('$').next().unwrap_or_default());
    Some(builder.location(location, &[FrameText { file: &file, line, ..FrameText::named(&name) }]))
}

/// The short names of the parameters' types, as section 4.3.3 of the JVM specification encodes them.
fn parameters(descriptor: &str) -> Vec<String> {
    let (mut rest, mut names) = (descriptor.strip_prefix('(').unwrap_or_default(), Vec::new());
    loop {
        let element = rest.trim_start_matches('[');
        let dimensions = rest.len() - element.len();
        let Some((code, mut after)) = element.split_at_checked(1) else { return names };
        let name = match code {
            "B" => "byte",
            "C" => "char",
            "D" => "double",
            "F" => "float",
            "I" => "int",
            "J" => "long",
            "S" => "short",
            "Z" => "boolean",
            "L" => {
                let class;
                (class, after) = after.split_once(';').unwrap_or((after, ""));
                class.rsplit('/').next().unwrap_or(class)
            }
            _ => return names,
        };
        names.push(format!("{name}{}", "[]".repeat(dimensions)));
        rest = after;
    }
}
