//! Symbols that the command finds by itself. The recordings are written here, as they must name this test's own files.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tracedrop_testing::fixture;

use super::Folder;

/// Of `hotspots/bin/render-slow`, from `readelf --notes` and `nm`.
const BUILD_ID: &str = "071d4688bc7fc5501675eb6843e4a5358476c881";
const IN_HIT_SPHERE: u64 = 0x13f0;
const LOADED_AT: u64 = 0x5555_0000_0000;

/// How a recording says which file was mapped.
pub enum Identity {
    BuildId,
    Inode(u64),
}

/// One sample in `path`, as `perf record -o -` writes it. See `perf_event_type` in Linux's perf_event.h.
pub fn recording(path: &Path, identity: Identity, pid: u32, host: &str) -> Vec<u8> {
    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let padded = |text: &[u8], room: usize| [text, &vec![0; room - text.len()]].concat();
    let record = |kind: u64, misc: u64, parts: &[Vec<u8>]| {
        [words(&[kind | misc << 32 | (parts.concat().len() as u64 + 8) << 48]), parts.concat()].concat()
    };
    let (is_user, thread) = (2, u64::from(pid) << 32 | u64::from(pid));
    let (misc, identity) = match identity {
        Identity::Inode(number) => (is_user, words(&[0, number, 0])),
        Identity::BuildId => {
            let id = (0..20).map(|byte| u8::from_str_radix(&BUILD_ID[2 * byte..][..2], 16).unwrap());
            (is_user | 1 << 14, [20, 0, 0, 0].into_iter().chain(id).collect())
        }
    };
    let name = padded(path.as_os_str().as_encoded_bytes(), 512);
    [
        [b"PERFILE2".to_vec(), words(&[16])].concat(),
        // A software clock with a period of 1 ms, whose samples have an address, a thread and a time.
        record(64, 0, &[words(&[1 | 64 << 32, 0, 1_000_000, 7, 0, 0, 0, 0])]),
        record(80, 0, &[words(&[3]), 68_u32.to_le_bytes().to_vec(), padded(host.as_bytes(), 68)]),
        record(10, misc, &[words(&[thread, LOADED_AT + 0x1000, 0x1000, 0x1000]), identity, words(&[5]), name]),
        record(9, is_user, &[words(&[LOADED_AT + IN_HIT_SPHERE, thread, 1000])]),
    ]
    .concat()
}

impl Folder {
    pub fn install(&self, from: &str, to: &str) -> PathBuf {
        let path = self.0.path().join(to);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(fixture(format!("hotspots/{from}")), &path).unwrap();
        path
    }

    pub fn record(&self, path: &Path, identity: Identity) {
        fs::write(self.0.path().join("perf.data"), recording(path, identity, 7, "elsewhere")).unwrap();
    }

    /// The name of the sampled function, and what the command said on standard error.
    fn sampled(&self, options: &[&str]) -> (String, String) {
        let outcome =
            self.run(&[&["sql", "SELECT name FROM function_stats", "perf.data", "--format", "csv"], options].concat());
        assert_eq!(outcome.status, 0, "{}", outcome.errors);
        (outcome.output.lines().nth(1).unwrap().to_owned(), outcome.errors)
    }
}

#[test]
fn the_recorded_build_is_found_at_its_path_or_in_the_cache_and_no_other_is_used() {
    let folder = Folder::with_trace();
    folder.record(&folder.install("bin/render-slow", "bin/app"), Identity::BuildId);
    assert_eq!(folder.sampled(&[]), ("hit_sphere".into(), String::new()));
    assert_eq!(folder.sampled(&["--no-local-symbols"]).0, "[unknown]");
    assert_eq!(folder.sampled(&["--no-local-symbols", "--symbols", "bin"]).0, "hit_sphere");

    folder.install("bin/render-fixed", "bin/app");
    let (name, errors) = folder.sampled(&[]);
    assert!(
        name == "[unknown]" && errors.contains("bin/app on this machine is not the recorded file"),
        "{name} {errors}"
    );
    folder.install("bin/render-slow", &format!(".debug/.build-id/{}/{}/elf", &BUILD_ID[..2], &BUILD_ID[2..]));
    assert_eq!(folder.sampled(&[]), ("hit_sphere".into(), String::new()));
}

#[test]
fn with_no_build_id_it_has_to_be_the_very_file_that_ran() {
    let folder = Folder::with_trace();
    let path = folder.install("bin/render-slow", "app");
    let inode = fs::metadata(&path).unwrap().ino();
    folder.record(&path, Identity::Inode(inode + 1));
    assert_eq!(folder.sampled(&[]).0, "[unknown]");
    folder.record(&path, Identity::Inode(inode));
    assert_eq!(folder.sampled(&[]).0, "hit_sphere");
    File::open(&path).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert_eq!(folder.sampled(&[]).0, "[unknown]");
}

#[test]
fn a_debug_link_is_followed_to_the_same_build_only() {
    let folder = Folder::with_trace();
    folder.record(&folder.install("stripped/render", "bin/app"), Identity::BuildId);
    folder.install("bin/render-fixed", "bin/render.debug");
    assert_eq!(folder.sampled(&[]).0, "[unknown 0x13ee]");
    folder.install("stripped/render.debug", "bin/.debug/render.debug");
    assert_eq!(folder.sampled(&[]).0, "hit_sphere");
}

#[test]
fn a_recorded_path_that_is_no_binary_is_not_opened() {
    let folder = Folder::with_trace();
    let path = folder.0.path().join("trace.json");
    folder.record(&path, Identity::Inode(fs::metadata(&path).unwrap().ino()));
    let sources = folder.run(&["sql", "SELECT name FROM source", "perf.data", "--format", "csv"]);
    assert_eq!(sources.output, "name\nperf.data\n");
}

#[test]
fn a_jit_map_is_used_on_the_recorded_host_only() {
    let folder = Folder::with_trace();
    // No process has a number this high, so the file is nobody else's.
    let pid = 1_000_000_000 + std::process::id();
    let map = tempfile::Builder::new().prefix(&format!("perf-{pid}.map")).rand_bytes(0).tempfile_in("/tmp").unwrap();
    fs::write(&map, format!("{:x} 40 JS:hot\n", LOADED_AT + IN_HIT_SPHERE)).unwrap();
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for (host, name) in [(host.trim(), "JS:hot"), ("elsewhere", "[unknown]")] {
        fs::write(folder.0.path().join("perf.data"), recording("//anon".as_ref(), Identity::Inode(0), pid, host))
            .unwrap();
        assert_eq!(folder.sampled(&[]).0, name);
    }
}

#[test]
fn a_dash_reads_standard_input() {
    let folder = Folder::with_trace();
    folder.record(&folder.install("bin/render-slow", "app"), Identity::BuildId);
    let mut command = folder.command(&["sql", "SELECT name FROM function_stats", "-", "--format", "json"]);
    let done = command.stdin(File::open(folder.0.path().join("perf.data")).unwrap()).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&done.stdout).unwrap(), json!([{ "name": "hit_sphere" }]));
}
