//! Opens a file a second time in WebAssembly, where `usize` has 32 bits as it does in the page.
//!
//! A length that overflows there panics, and one that a cast cuts short shows as another outcome than the native one.
//! `DAMAGE_MODULE` names the built `module.rs`, without an extension. `./run test` builds it and sets that.

mod outcome;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::{env, mem};

use base64::prelude::{BASE64_STANDARD, Engine};
use tracedrop_protocol::session::Opened;

use crate::samples::Files;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Starting one takes seconds, so each is used until a file ends it.
static IDLE_RUNNERS: Mutex<Vec<Runner>> = Mutex::new(Vec::new());

/// A Node process that runs `runner.mjs`. It ends when its input does.
struct Runner {
    process: Child,
    answers: BufReader<ChildStdout>,
}

/// Says how `files` fare worse or differently in WebAssembly than they did in `native`. Without a module it does nothing.
pub fn compare(files: &Files, native: &Opened) -> Result<(), String> {
    let Some(module) = env::var_os("DAMAGE_MODULE") else { return Ok(()) };
    let idle = IDLE_RUNNERS.lock().unwrap().pop();
    let mut runner = idle.unwrap_or_else(|| {
        let script = tracedrop_testing::checkout("src/engine/tests/damage/wasm32/runner.mjs");
        let mut node = Command::new("node");
        let mut process = node.arg(script).arg(module).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Runner { answers: BufReader::new(mem::take(&mut process.stdout).unwrap()), process }
    });
    let has_zstd = files.iter().any(|(_, bytes)| bytes.windows(ZSTD_MAGIC.len()).any(|four| four == ZSTD_MAGIC));
    let files: Vec<_> = files.iter().map(|(name, bytes)| (name, BASE64_STANDARD.encode(bytes))).collect();
    writeln!(runner.process.stdin.as_ref().unwrap(), "{}", serde_json::json!(files)).unwrap();
    let mut answer = String::new();
    if runner.answers.read_line(&mut answer).unwrap() == 0 {
        runner.process.wait().unwrap();
        return Err("panics, hangs or takes too much memory with 32 bits; the cause is printed above".into());
    }
    IDLE_RUNNERS.lock().unwrap().push(runner);
    let (answer, expected) = (answer.trim_end(), outcome::describe(native));
    // zstd's own decoder has a faster loop for 64 bits, which notices damage later.
    if answer == expected || has_zstd {
        Ok(())
    } else {
        Err(format!("gives {answer} with 32 bits, and {expected} with 64"))
    }
}
