//! Sorts what recordings say beside their events by how likely it is to hold a secret.

use tracedrop_json::{Kind, Value};
use tracedrop_model::serving::benchmark;
use tracedrop_model::{ArgsId, Run};
use tracedrop_protocol::share::Item;

/// VizTracer's key for the text of every file that ran.
const SOURCE_KEY: &str = "file_info";
/// Parts of keys, in lower case and without separators: perf's `cmdline`, Chromium's `command-line`, Firefox's
/// `arguments` and so on.
const COMMAND_WORDS: [&str; 6] = ["cmdline", "command", "argv", "arguments", "environ", "envvar"];
const DEEPEST_KEY: usize = 4;

fn names_command(key: &str) -> bool {
    let letters: String = key.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect();
    ["env", "args", "cmd"].contains(&&*letters) || COMMAND_WORDS.iter().any(|word| letters.contains(word))
}

fn holds_command(value: Value, depth: usize) -> bool {
    match value.kind() {
        _ if depth == DEEPEST_KEY => false,
        Kind::Object => value.members().any(|(key, inner)| names_command(&key) || holds_command(inner, depth + 1)),
        Kind::Array => value.items().any(|item| holds_command(item, depth + 1)),
        _ => false,
    }
}

/// The item that must be ticked for this entry to go in. Plain numbers, such as the count of CPUs, always do: figures
/// depend on them.
pub fn item_of(run: &Run, (key, value): &(String, ArgsId)) -> Option<Item> {
    if key == SOURCE_KEY {
        return Some(Item::EmbeddedSource);
    } else if benchmark::holds_recording(key) {
        return None;
    }
    let args = run.args.read(*value);
    if names_command(key) || holds_command(args.value(), 0) {
        Some(Item::CommandLines)
    } else {
        args.value().text().trim().parse::<f64>().is_err().then_some(Item::OtherMetadata)
    }
}
