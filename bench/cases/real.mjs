// Real recordings of each domain, through the page, its API and the command. They show what no generator was tuned for.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { TRACEDROP } from "../commands.mjs";
import { measureTour } from "../tour.mjs";

/** @import { Case } from "../types.js" */

const CORPUS = process.env.TRACEDROP_CORPUS;

/** Each with its place in the corpus, and the tables that its analyses fill. */
const RECORDINGS = {
  vllm: ["public/gpu/pytorch/vllm-graph-capture", "gpu_time", "gpu_kernel", "gpu_step"],
  nsight: ["public/gpu/nsys/mfu_2gpu_before.sqlite.gz", "gpu_time", "gpu_kernel", "collective"],
  benchmark: ["public/gpu/bench/vllm-h100-16qps.json.gz", "request", "serving_latency"],
  spans: ["public/gpu/otlp", "span", "span_trace", "request"],
  capture: ["recorded/serving/vllm-stall", "request", "serving_step"],
  sched: ["recorded/sched/trace.dat", "thread_sched", "thread_wait"],
  perf: ["recorded/hotspots", "function_stats", "line_stats"],
  cpuprofile: ["public/other-profiles/chrome65-sucrase.cpuprofile", "function_stats"],
  pprof: ["public/other-profiles/large-cpu.pb.gz", "function_stats", "line_stats"],
  perfetto: ["public/other-profiles/chrome.pftrace", "slice"],
  mesh: ["recorded/mesh/fir-2x3/trace.sqlite3.gz", "mesh_link", "mesh_traffic"],
};

/** @type {(corpus: string, name: string, entry: string[]) => Case} */
const real = (corpus, name, [place, ...tables]) => ({
  name: `real-${name}`,
  extension: "",
  generate(path) {
    cpSync(join(corpus, place), join(path, place), { recursive: true });
    return {};
  },
  queries: { tables: `select ${["finding", ...tables].map((table) => `(select count(*) from ${table})`).join(", ")}` },
  measure: measureTour,
  commands: {
    report: (path) => [TRACEDROP, "report", path],
    "diff with itself": (path) => [TRACEDROP, "diff", path, path],
    "export to SQLite": (path) => [TRACEDROP, "export", path, "-o", `${path}.sqlite`],
  },
});

/** @type {Case[]} */
export default CORPUS ? Object.entries(RECORDINGS).map(([name, entry]) => real(CORPUS, name, entry)) : [];
