// A plain reading of speedscope's format, after src/lib/file-format-spec.ts in jlfwong/speedscope.
import { readJson } from "../files.mjs";
import { ourStacks, summed } from "../stacks.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference, Row } from "../types.js" */

/** @type {Record<string, number>} */
const NANOSECONDS = { nanoseconds: 1, microseconds: 1e3, milliseconds: 1e6, seconds: 1e9 };

/** @type {Reference} */
export default {
  name: "a plain reading of speedscope's format",
  reads: ({ formats }) => formats.includes("speedscope"),
  compare({ path }) {
    const { shared, profiles } = readJson(path);
    const [stacks, slices] = /** @type {Row[][]} */ ([[], []]);
    for (const { unit, samples = [], weights, events = [] } of profiles) {
      const scaled = (/** @type {number} */ value) => (unit in NANOSECONDS ? Math.round(value * NANOSECONDS[unit]) : value);
      const event = unit in NANOSECONDS ? "time" : unit === "bytes" ? unit : "samples";
      for (const [index, frames] of samples.entries()) {
        const names = frames.map((/** @type {number} */ frame) => `${shared.frames[frame].name}@${shared.frames[frame].file ?? ""}`);
        stacks.push([event, names.join(";"), scaled(weights[index])]);
      }
      const open = [];
      for (const { type, at, frame } of events) {
        if (type === "O") open.push(at);
        else slices.push([shared.frames[frame].name, Math.round(scaled(open.pop())), Math.round(scaled(at))]);
      }
    }
    return [
      { what: "stacks (event, stack, weight)", theirs: summed(stacks), ours: ourStacks(path, "name || '@' || coalesce(file, '')") },
      { what: "slices (name, start, end)", theirs: slices, ours: query("SELECT name, ts, ts + dur FROM slice", path) },
    ];
  },
};
