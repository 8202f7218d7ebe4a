//! The uses that the empty page offers, each with an example.

use crate::parts::icons::Icon;

pub struct Example {
    /// Under `www/examples`.
    pub folder: &'static str,
    pub icon: Icon,
    pub title: &'static str,
    pub summary: &'static str,
    /// Records such a file.
    pub command: &'static str,
}

impl Example {
    /// The example in `NAME-fixed` is compared with the one in `NAME`.
    pub fn baseline(&self) -> Option<&'static str> {
        self.folder.strip_suffix("-fixed")
    }
}

pub const EXAMPLES: &[Example] = &[
    Example {
        folder: "python-pipeline",
        icon: Icon::TIMELINE,
        title: "Application traces",
        summary: "See what each thread did and when, in traces from PyTorch, Chrome, VizTracer, clang or Bazel.",
        command: "viztracer app.py",
    },
    Example {
        folder: "vllm-stall",
        icon: Icon::SEARCH,
        title: "LLM serving",
        summary: "See why a request was slow, in the spans, benchmarks or captures of vLLM, SGLang or MindIE.",
        command: "vllm bench serve --save-result --save-detailed",
    },
    Example {
        folder: "gpu-late-rank",
        icon: Icon::CHIP,
        title: "GPU and NPU",
        summary: "See why the device is idle and which rank is late, in traces from PyTorch, Nsight or Ascend.",
        command: "nsys profile --export=sqlite ./app",
    },
    Example {
        folder: "busy-server",
        icon: Icon::CLOCK,
        title: "Scheduling",
        summary: "See who ran where, who waited, and for what, in recordings from perf, ftrace or LTTng.",
        command: "perf sched record -g -- ./app",
    },
    Example {
        folder: "c-renderer",
        icon: Icon::FLAME,
        title: "CPU hotspots",
        summary: "Go from a perf recording to the function, line and instruction that take the time.",
        command: "perf record -g ./app",
    },
    Example {
        folder: "mesh-gpu",
        icon: Icon::MESH,
        title: "Mesh networks",
        summary: "Find where a simulated network-on-chip jams, and the flows that cause it, in Akita's traces.",
        command: "./fir -timing -trace-vis",
    },
    Example {
        folder: "c-renderer-fixed",
        icon: Icon::SWAP,
        title: "Before and after",
        summary: "Set a run against a baseline and see what moved, or fail a CI job on a regression.",
        command: "tracedrop diff base.data new.data",
    },
];
