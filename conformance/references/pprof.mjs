// Go's pprof, the reference for its own profiles.
import { summed } from "../stacks.mjs";
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

const EVERY_ROW = ["-symbolize=none", "-nodefraction=0", "-nodecount=0"];
const ROW = /^ *(-?[\d.]+)\w* +\S+ +\S+ +(-?[\d.]+)\w* +\S+ +(.*?)(?: \((?:partial-)?inline\))?$/gm;

/** @param {string[]} args */
const pprof = (...args) => output("go", ["tool", "pprof", ...EVERY_ROW, ...args], { install: "micromamba install -c conda-forge go" });

/**
 * pprof names code with no symbol after its module, or else `<unknown>`.
 * @param {string} name
 */
const isNamed = (name) => !/^(\[.*\]|<unknown>)$/.test(name);

/** @type {Reference} */
export default {
  name: "go tool pprof",
  reads: ({ formats }) => formats.includes("pprof"),
  compare({ path }) {
    const events = query("SELECT event, sum(weight) FROM sample GROUP BY 1", path);
    const isTime = /accounting for [\d.-]+(?:[nuµm]?s|hrs),/.test(pprof("-top", path));
    const top = pprof("-top", `-unit=${isTime ? "ns" : "B"}`, path);
    const functions = [...top.matchAll(ROW)].map(([, flat, cum, name]) => [name, Number(flat), Number(cum)]);
    const ours = query("SELECT name, self_weight, total_weight FROM function_stats WHERE name != '[no stack]'", path);
    const totalOf = (/** @type {string} */ event) => {
      const text = pprof("-top", `-sample_index=${event}`, "-nodecount=1", path);
      const unit = /of [\d.-]+(?:[nuµm]?s|hrs) total/.test(text) ? "ns" : "B";
      return Number(/of ([\d.-]+)\w* total/.exec(pprof("-top", `-sample_index=${event}`, `-unit=${unit}`, path))?.[1]);
    };
    return [
      { what: "totals (sample type, value)", theirs: events.map(([event]) => [event, totalOf(String(event))]), ours: events },
      {
        what: "self values of -top (function, flat)",
        theirs: summed(functions.map(([name, flat]) => [isNamed(String(name)) ? name : "", flat])),
        ours: summed(ours.map(([name, flat]) => [isNamed(String(name)) ? name : "", flat])),
      },
      {
        what: "total values of -top (function, cum)",
        theirs: functions.filter(([name]) => isNamed(String(name))).map(([name, , cum]) => [name, cum]),
        ours: ours.filter(([name]) => isNamed(String(name))).map(([name, , cum]) => [name, cum]),
      },
    ];
  },
};
