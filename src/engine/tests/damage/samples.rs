//! The files to damage: a small one of every format, and the corpus.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tracedrop_engine::native::files_at;

pub type Files = Vec<(String, Vec<u8>)>;

/// Under tests/fixtures, each with the files that it needs beside it. `.gz` is taken off unless the name ends in `!`.
const FIXTURES: &[&[&str]] = &[
    &["small/chrome.json"],
    &["small/trace.pftrace"],
    &["cases/perfetto/perfetto-perf-sample.pftrace"],
    &["cases/perfetto/perfetto-ring-buffer.pftrace"],
    &["cases/chrome/kineto-quotes-in-name.json"],
    &["small/profile.pb"],
    &["small/speedscope.json"],
    &["small/firefox.json"],
    &["small/gecko.json"],
    &["cases/firefox/firefox-v75.json"],
    &["cases/firefox/firefox-v75.jslb"],
    &["cases/pprof/pprof-drop-frames.pb"],
    &["languages/go/cpu.pb.gz"],
    &["languages/go/tenants.pb.gz"],
    &["languages/java/shop.jfr.gz"],
    &["languages/python/shop.prof"],
    &["languages/pytorch/small.pickle"],
    &["languages/node/shop.cpuprofile"],
    &["languages/node/shop.heapprofile"],
    &["languages/python/shop.speedscope.json"],
    &["small/latency.csv"],
    &["small/ftrace.txt"],
    &["small/systrace.html"],
    &["small/trace2html.html"],
    &["sched/pipe.perf.data.gz"],
    &["sched/stock.perf-script.txt.gz"],
    &["sched/stacks.trace-cmd-report.txt.gz"],
    &["small/lscpu.txt", "small/ftrace.txt"],
    &["small/trace.dat.gz"],
    &["small/trace.dat.gz!"],
    &["small/ctf/metadata", "small/ctf/channel0_2"],
    &["small/ctf/channel0_2", "small/ctf/metadata"],
    &["small/ctf2/metadata", "small/ctf2/channel0_2"],
    &["small/ctf2/channel0_2", "small/ctf2/metadata"],
    &["sched/lttng-snapshot/c_1", "sched/lttng-snapshot/metadata.gz"],
    &["sched/stacks.trace.dat"],
    &["cases/kernel/atrace-z.ctrace"],
    &["small/akita.json"],
    &["small/akita.sqlite3"],
    &["mesh/window/tasks.csv"],
    &["mesh/idle-gap/meshmetrics.tar.gz"],
    &["deflated.zip"],
    &["saved/version-1.html"],
    &["saved/version-2-slices.snapshot"],
    &["saved/version-2-samples.snapshot"],
    &["saved/version-2-schedule.snapshot"],
    &["saved/version-2-mesh.snapshot"],
    &["quirks/fractional-weights.folded"],
    &["quirks/negative-deltas.cpuprofile"],
    &["quirks/perf-task-name-spaces.txt"],
    &["sqlite/shop.db-wal", "sqlite/shop.db"],
    &["spans/shop.otlp.jsonl"],
    &["spans/shop.otlp.pb"],
    &["spans/shop.jaeger.json", "spans/shop.otlp.jsonl"],
    &["benchmarks/aiperf.jsonl.gz"],
    &["benchmarks/simulated-guidellm.json.gz", "benchmarks/simulated-vllm-spans.json.gz"],
    &["benchmarks/simulated-vllm-spans.json.gz", "benchmarks/simulated-guidellm.json.gz"],
    &["benchmarks/simulated-sglang-spans.json.gz"],
    &["benchmarks/simulated-sglang-bench.json.gz"],
    &["benchmarks/simulated-vllm-bench.json.gz"],
    &["mindie-tiny/chrome_tracing.json.gz"],
    &["mindie-tiny/profiler.db.gz"],
    &["mindie-tiny/raw/ms_service_node-d-7100.db.gz"],
    &["mindie-tiny/request.csv"],
    &["hotspots/slow.perf.data.gz"],
    &["hotspots/zstd.perf.data"],
    &["hotspots/dwarf.perf.data.gz", "hotspots/bin/render-slow"],
    &["hotspots/slow.perf-script-full.txt.gz"],
    &["hotspots/bin/render-slow", "hotspots/zstd.perf.data"],
    &["hotspots/kallsyms.gz", "hotspots/zstd.perf.data"],
    &["small/perf-7.map", "quirks/perf-no-callchain.txt"],
    &["../../www/examples/mesh-gpu/fir-4x4.csv.zst"],
];

/// Longer files are cut to this before they are damaged.
const LONGEST: usize = 256 << 10;

pub struct Sample {
    pub name: String,
    pub content: Vec<u8>,
    pub beside: Files,
}

impl Sample {
    fn new((name, mut content): (String, Vec<u8>), beside: Files) -> Self {
        content.truncate(if name.ends_with(".zst") { LONGEST / 32 } else { LONGEST });
        Self { name, content, beside }
    }

    /// With `content` in place of its own.
    pub fn files(&self, content: Vec<u8>) -> Files {
        self.beside.iter().cloned().chain([(self.name.clone(), content)]).collect()
    }
}

fn unpacked(name: &str, bytes: Vec<u8>) -> (String, Vec<u8>) {
    let Some(name) = name.strip_suffix(".gz") else { return (name.into(), bytes) };
    let mut plain = Vec::new();
    io::copy(&mut flate2::read::MultiGzDecoder::new(&bytes[..]), &mut plain).unwrap();
    (name.into(), plain)
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn fixture(name: &str) -> (String, Vec<u8>) {
    let path = root().join("tests/fixtures").join(name.trim_end_matches('!'));
    unpacked(name, fs::read(path).unwrap_or_else(|error| panic!("{name}: {error}")))
}

pub fn fixtures() -> impl Iterator<Item = Sample> {
    let only = std::env::var("DAMAGE_ONLY").unwrap_or_default();
    let wanted = FIXTURES.iter().filter(move |names| only.split(',').any(|start| names[0].starts_with(start)));
    wanted.map(|names| Sample::new(fixture(names[0]), names[1..].iter().copied().map(fixture).collect()))
}

pub fn corpus() -> impl Iterator<Item = Sample> {
    let files = files_at(&tracedrop_testing::corpus("")).unwrap().into_iter();
    let is_input = |name: &str| !["expected", "oracle/", ".md", "meshmetrics/"].iter().any(|part| name.contains(part));
    files.filter(move |(name, _)| is_input(name)).map(|(name, stored)| {
        let mut bytes = Vec::new();
        io::copy(&mut stored.reader(), &mut bytes).unwrap();
        Sample::new(unpacked(&name, bytes), Vec::new())
    })
}
