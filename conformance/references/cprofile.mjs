// Python's `pstats`, the reference for the files of cProfile.
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

const PRINT_ROWS = `
import json, pstats, sys
stats = pstats.Stats(sys.argv[1]).stats
named = lambda file, line, name: [name, None if file == "~" else file, line or None]
ns = lambda seconds: int(seconds * 1e9 + 0.5)
functions = [[*named(*key), calls, primitive, ns(own), ns(total)] for key, (primitive, calls, own, total, _) in stats.items()]
edges = [[*named(*key), *named(*caller), calls, primitive, ns(own), ns(total)]
         for key, (*_, callers) in stats.items() for caller, (calls, primitive, own, total) in callers.items()]
print(json.dumps([functions, edges]))`;

const FIGURES = "calls, primitive_calls, self_dur, total_dur";

/** @type {Reference} */
export default {
  name: "pstats",
  reads: ({ formats }) => formats.includes("cprofile"),
  compare({ path }) {
    const [functions, edges] = JSON.parse(output("python3", ["-c", PRINT_ROWS, path]));
    return [
      { what: `functions (name, file, line, ${FIGURES})`, theirs: functions, ours: query(`SELECT name, file, first_line, ${FIGURES} FROM call_stats`, path) },
      {
        what: `callers (callee, caller, ${FIGURES})`,
        theirs: edges,
        ours: query(`SELECT name, file, first_line, caller, caller_file, caller_first_line, ${FIGURES} FROM call_edge`, path),
      },
      {
        what: "the Hotspots page (name, self, total)",
        theirs: functions.map((/** @type {any[]} */ row) => [row[0], row[5], row[6]]),
        ours: query("SELECT name, self_weight, total_weight FROM function_stats", path),
      },
    ];
  },
};
