import { timeClick } from "../aggregates.mjs";
import { TRACEDROP } from "../commands.mjs";
import { generateWith, pythonWith } from "../python.mjs";

/** The GPU page, and then each of its views and each tab within them. Checking the totals has run the analysis already. */
const VIEWS = [
  ["GPU"],
  ["Idle", "Longest gaps", "Blocking calls", "Launches"],
  ["Kernels", "By operator", "By launching stack"],
  ["Steps"],
  ["Ranks", "Collectives"],
].flat();

/** @type {Omit<import("../types.js").Case, "name" | "generate">} */
const shared = {
  extension: "",
  megabytes: 250,
  totals: {
    ops: "select count(*) from gpu_op",
    op_time: "select sum(dur) from gpu_op",
    steps: "select count(*) from gpu_step",
    late_rank: "select rank from finding join run using (run_id) where kind = 'late_rank'",
  },
  queries: {},
  async measure(page) {
    /** @type {import("../types.js").Figures} */
    const figures = {};
    for (const name of VIEWS) {
      figures[`${name.toLowerCase()} ms`] = await page.getByRole("tab", { name, exact: true }).evaluate(timeClick);
    }
    return figures;
  },
};

/** @type {(ranks: number, layers: number) => import("../types.js").Case["generate"]} */
const job = (ranks, layers) => (path, megabytes) =>
  generateWith("make_gpu.py", path, "--fault", "late", "--ranks", ranks, "--layers", layers, "--megabytes", megabytes);

/** @type {import("../types.js").Case[]} */
export default [
  {
    ...shared,
    name: "gpu-2-ranks",
    // Real traces have few and large steps. HTA's time grows with their number, so thousands would be unfair to it.
    generate: job(2, 800),
    commands: {
      "tracedrop report": (path) => [TRACEDROP, "report", path],
      // It does not work with pandas 3.
      "HTA 0.5.0": (path) => [pythonWith("hta", "HolisticTraceAnalysis==0.5.0", "pandas==2.*"), "bench/inputs/run_hta.py", path],
    },
  },
  { ...shared, name: "gpu-512-ranks", generate: job(512, 8) },
];
