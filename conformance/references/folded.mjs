// Folded stacks have no tool of their own, so they are read here a second time, by the rule of FlameGraph's flamegraph.pl:
// a line ends in one weight, or in two if the file is differential.
import { readText } from "../files.mjs";
import { ourStacks, summed } from "../stacks.mjs";

/** @import { Reference, Row } from "../types.js" */

const ONE_WEIGHT = /^(.*?)\s*(?<!\S)(\d+(?:\.\d*)?)$/;
const TWO_WEIGHTS = /^(.*?)\s*(?<!\S)(\d+(?:\.\d*)?)\s+(\d+(?:\.\d*)?)$/;
/** Tracedrop takes py-spy's frames apart, and this puts them together again. */
const FRAME = "name || coalesce(' (' || file || coalesce(':' || line, '') || ')', '')";

/** @param {Row[]} rows */
const comparable = (rows) => summed(rows).map(([event, stack, weight]) => [event, stack, Number(weight).toFixed(3)]);

/** @type {Reference} */
export default {
  name: "a second reading of folded stacks",
  reads: ({ formats }) => formats.includes("folded"),
  compare({ path }) {
    const lines = readText(path).split(/[\r\n]+/).map((line) => line.trim());
    const stacks = lines.filter((line) => ONE_WEIGHT.test(line) && !/^(# |\/\/)/.test(line));
    const isDifferential = stacks.length > 1 && stacks.every((line) => TWO_WEIGHTS.test(line));
    const theirs = stacks.flatMap((line) => {
      const [, stack, ...weights] = line.match(isDifferential ? TWO_WEIGHTS : ONE_WEIGHT) ?? [];
      const frames = stack.split(";").filter(Boolean).join(";");
      return weights.map((weight, place) => [isDifferential ? ["before", "after"][place] : "samples", frames, weight]);
    });
    const ours = ourStacks(path, FRAME).map(([event, stack, weight]) => [event, String(stack).replace(/;$|;(?=;)/g, ""), weight]);
    return [{ what: "stacks (event, frames, weight)", theirs: comparable(theirs), ours: comparable(ours) }];
  },
};
