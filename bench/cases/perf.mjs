import { measureHotspots } from "../aggregates.mjs";
import { generateWith } from "../python.mjs";
import { perfetto, speedscope } from "../viewers.mjs";

const totals = {
  samples: "select count(*) from sample",
  sample_weight: "select sum(weight) from sample",
  stacks: "select count(*) from stack",
};

/** @type {import("../types.js").Case[]} */
export default [
  {
    name: "perf-script",
    // speedscope tries other formats first unless the name says which it is.
    extension: ".linux-perf.txt",
    generate: (path, megabytes) => generateWith("make_perf.py", "script", megabytes, path),
    totals,
    queries: {},
    measure: measureHotspots,
    peer: speedscope,
  },
  {
    name: "perf-data",
    extension: ".data",
    megabytes: 100,
    generate: (path, megabytes) => generateWith("make_perf.py", "data", megabytes, path),
    totals,
    queries: {},
    measure: measureHotspots,
    peer: perfetto,
  },
];
