// Folders with a gzipped trace for each rank, as PyTorch writes them. Merely unpacking them is the yardstick.
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { TRACEDROP } from "../commands.mjs";
import { generateWith } from "../python.mjs";

/** @import { Case } from "../types.js" */

const CORPUS = process.env.TRACEDROP_CORPUS;
const VLLM_TRACE = "public/gpu/pytorch/vllm-gptoss-a/1765516657148888380-rank-0.1765516700499498181.pt.trace.json.gz";

/** @param {string} folder */
const filesIn = (folder) => readdirSync(folder).map((name) => join(folder, name));

/** @param {string} folder */
const count = (folder) => [TRACEDROP, "sql", "select count(*) from slice", folder];

/** @type {Omit<Case, "name" | "generate">} */
const shared = {
  extension: "",
  totals: {
    ranks: "select count(distinct rank) from run",
    kernels: "select count(*) from slice where category = 'kernel'",
    ops: "select count(*) from gpu_op",
    op_time: "select sum(dur) from gpu_op",
    steps: "select count(*) from gpu_step",
  },
  queries: {},
  async measure(_, { input, openMs }) {
    const { "command ms": gzipMs } = generateWith("time_command.py", "gzip", "-dc", ...filesIn(input));
    return { "gzip -dc ms": gzipMs, "% of gzip -dc": (100 * openMs) / gzipMs };
  },
  commands: {
    "tracedrop sql": count,
    ...(process.platform === "linux" && { "on one core": (folder) => ["taskset", "--cpu-list", "0", ...count(folder)] }),
    "gzip -dc": (folder) => ["gzip", "-dc", ...filesIn(folder)],
  },
};

/** @type {Case} */
const simulated = {
  ...shared,
  name: "ranks-32-simulated",
  generate(path, megabytes) {
    rmSync(path, { recursive: true, force: true });
    const totals = generateWith("make_gpu.py", path, "--ranks", 32, "--megabytes", megabytes);
    execFileSync("gzip", filesIn(path));
    return totals;
  },
};

/** @type {(corpus: string, ranks: number) => Case} */
const recorded = (corpus, ranks) => ({
  ...shared,
  name: `ranks-${ranks}-vllm`,
  generate: (path) => generateWith("make_ranks.py", join(corpus, VLLM_TRACE), ranks, path),
});

/** @type {Case[]} */
export default [simulated, ...(CORPUS ? [32, 512].map((ranks) => recorded(CORPUS, ranks)) : [])];
