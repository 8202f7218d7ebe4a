// The text of `perf script` cannot be given back to perf, so it is read here a second time, by the rule of FlameGraph's
// stackcollapse-perf.pl: a line that is not indented starts a sample, and each indented line after it is a frame.
import { readText } from "../files.mjs";
import { ourStacks, summed } from "../stacks.mjs";
import { output } from "../tools.mjs";

/** @import { Reference } from "../types.js" */

/** The period follows the time, and an event's name starts with a letter. */
const HEADER = /(?:\.\d+: +(\d+))? +([a-z][\w./=,-]*(?::[\w-]+)*):(?:\s|$)/i;
const FRAME = /^\s+[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)? \([^()]*(?:\(deleted\))?\)$/;

/**
 * A name without what the two readings may word differently: parameters, hashes and versions.
 * @param {string} name
 */
const bare = (name) => (name || "[unknown]").replace(/(?<=\w)\(.*|::h[0-9a-f]{16}$|@.*/, "").replaceAll(";", ":");

/** @type {Reference} */
export default {
  name: "a second reading of perf script",
  reads: ({ formats, head }) => formats.includes("perf-script") && head.includes("\n\t"),
  compare({ path }) {
    const input = readText(path).replace(/^#.*\n/gm, "");
    const text = output("c++filt", ["--no-params"], { input, install: "sudo apt-get install binutils" });
    const theirs = text.split(/^(?=\S)/m).flatMap((sample) => {
      // An empty line ends the sample.
      const [header = "", ...lines] = sample.split(/\r?\n\r?\n/)[0].split(/\r?\n/);
      const [, period = "1", event] = header.match(HEADER) ?? [];
      // A JVM writes inlined functions as `outer->inner`.
      const frames = lines.flatMap((line) => line.match(FRAME)?.[1].split(/(?<!operator)->/).reverse() ?? []);
      return event ? [[event, frames.reverse().map(bare).join(";"), period]] : [];
    });
    const frames = ourStacks(path, "iif(name LIKE '[stack cut%', '', replace(name, ';', ':'))");
    const ours = frames.map(([event, stack, period]) => [event, String(stack).split(";").filter(Boolean).map(bare).join(";"), period]);
    return [{ what: "stacks (event, frames, period)", theirs: summed(theirs), ours: summed(ours) }];
  },
};
