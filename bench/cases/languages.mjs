import { TRACEDROP } from "../commands.mjs";
import { generateWith } from "../python.mjs";
import { speedscope } from "../viewers.mjs";

/** @import { Case } from "../types.js" */

/**
 * @param {string} format
 * @param {string} extension
 * @param {Pick<Case, "peer" | "commands">} peers
 * @returns {Case}
 */
const generated = (format, extension, peers) => ({
  name: `language-${format.replace("_", "-")}`,
  extension,
  megabytes: 100,
  generate: (path, megabytes) => generateWith("make_language.py", format, megabytes, path),
  totals: {
    samples: "select sum(samples) from sample",
    weight: "select sum(weight) from sample",
    calls: "select sum(calls) from call_stats",
    peak: "select sum(self_weight) from function_stats",
  },
  queries: {},
  ...peers,
});

/** @type {(name: string, ...command: string[]) => Pick<Case, "commands">} */
const besideReport = (name, ...command) => ({
  commands: { "tracedrop report": (path) => [TRACEDROP, "report", path], [name]: (path) => [...command, path] },
});

/** @type {(name: string, script: string) => Pick<Case, "commands">} */
const inPython = (name, script) => besideReport(name, "python3", "-c", script);

const JFR_EVENTS = "ExecutionSample,ObjectAllocationInNewTLAB,ObjectAllocationOutsideTLAB,GarbageCollection,GCPhasePause";

/** @type {Case[]} */
export default [
  generated("py_spy", ".txt", { peer: speedscope }),
  generated("cpuprofile", ".cpuprofile", { peer: speedscope }),
  generated("heapprofile", ".heapprofile", { peer: speedscope }),
  generated("cprofile", ".prof", inPython("pstats", "import pstats, sys; pstats.Stats(sys.argv[1]).sort_stats('tottime').print_stats(20)")),
  // Every command of PyTorch's `_memory_viz.py` starts with this.
  generated("pytorch", ".pickle", inPython("pickle.load", "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))")),
  // It prints the events that Tracedrop reads from this input, but only its usual five frames of each stack.
  generated("jfr", ".jfr", besideReport("jfr print", "jfr", "print", "--events", JFR_EVENTS)),
];
