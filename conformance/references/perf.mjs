// perf.data against `perf report` and `perf script`. Both sides find the binaries that this machine has.
// What `perf script` prints is opened too, which checks the reader of that text against the same figures.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { ourStacks, summed } from "../stacks.mjs";
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Comparison, Reference, Row } from "../types.js" */

/** @param {string[]} args */
const perf = (...args) => output("perf", [...args, "--force"], { install: "sudo apt-get install linux-perf" });

/** Each program has its own names for code with no symbol, and perf's names for stubs depend on its version. */
const functionName = (/** @type {string} */ name) => (/^(0x)?[0-9a-f]{16}$|^\[unknown |@plt$/.test(name) ? "[unknown]" : name.replace(/@@?[A-Z].*/, ""));

/** Tracedrop counts an event of a hybrid processor once for all kinds of core. */
const eventName = (/** @type {string} */ name) => name.replace(/^cpu_(?:core|atom|lowpower)\/(.*)\/(\w*)$/, "$1:$2").replace(/:$/, "");

/**
 * @param {Row[]} rows of (event, tid, module, function, samples, period)
 */
function functions(rows) {
  const named = rows.flatMap(([event, tid, module, name, ...sums]) => {
    const known = String(module ?? "[unknown]").replace(/^perf-\d+\.map$|^\[JIT\].*/, "[JIT]");
    return sums.map((sum, place) => [event, Number(tid), known, functionName(String(name)), ["samples", "period"][place], sum]);
  });
  return summed(named);
}

/** @param {string} path */
function reportedFunctions(path) {
  const options = ["--stdio", "--no-children", "--no-group", "--no-inline", "-g", "none", "-t", "\t"];
  const report = perf("report", "-i", path, ...options, "--fields", "sample,period,pid,dso,sym", "--sort", "pid,dso,sym");
  let event = "";
  const rows = report.split("\n").flatMap((line) => {
    event = eventName(line.match(/^# Samples: .* of events? '(.*)'/)?.[1] ?? event);
    const [samples, period, thread, module, symbol] = line.split("\t").map((cell) => cell.trim());
    return line.startsWith("#") || !symbol ? [] : [[event, thread.split(":")[0], module, symbol.slice(4), samples, period]];
  });
  return functions(rows);
}

/** @param {string[]} args a file, and options of the command */
function ourFunctions(args) {
  const sql = `WITH RECURSIVE up(event, utid, weight, id) AS (
      SELECT event, utid, weight, stack_id FROM sample UNION ALL
      SELECT event, utid, weight, parent_id FROM up JOIN stack USING (id) JOIN frame ON frame.id = frame_id WHERE inlined AND parent_id NOTNULL)
    SELECT event, tid, module, frame.name, count(*) AS samples, sum(weight) AS period
    FROM up JOIN thread USING (utid) JOIN stack ON stack.id = up.id JOIN frame ON frame.id = frame_id WHERE NOT inlined GROUP BY 1, 2, 3, 4`;
  return functions(query(sql, ...args));
}

/**
 * Rows of (event, stack, period) from `perf script -F period,event,ip,sym,dso`.
 * @param {string} text
 */
function scriptedStacks(text) {
  const samples = text.split(/^(?=[^\t\n])/m).filter((sample) => sample.trim());
  const rows = samples.map((sample) => {
    const [, period = "", event = "", chain = ""] = sample.match(/^\s*(\d+) +(\S+): (.*)$/s) ?? [];
    const frames = [...chain.matchAll(/^\s*[0-9a-f]+ (.*) \(.*\)$/gm)];
    const names = frames.map(([, name]) => name);
    return [eventName(event), names.reverse().join(";"), period];
  });
  return stacks(rows);
}

/**
 * Each program marks the place where it could not go on in its own way, so what is unknown at the root is left out.
 * @param {Row[]} rows of (event, stack, period)
 */
function stacks(rows) {
  // perf names a caller by its return address, which in the dynamic linker's `_start` is the next symbol's first.
  const tidy = (/** @type {string} */ stack) => stack.replace("_dl_start_user", "_start").split(";").map(functionName).join(";").replace(/^(\[(unknown|stack cut: [^\]]*)\];)+/, "");
  return summed(rows.map(([event, stack, period]) => [event, tidy(String(stack)), period]));
}

/**
 * @param {string} path
 * @param {string} folder for the files that this makes
 * @returns {Comparison[]}
 */
function compare(path, folder) {
  const [text, reported] = [join(folder, "script.txt"), reportedFunctions(path)];
  writeFileSync(text, perf("script", "-i", path, "--no-inline", "-F", "+period,+ip,+sym,+dso"));
  const scripted = scriptedStacks(perf("script", "-i", path, "--no-inline", "--max-stack", "4096", "-F", "period,event,ip,sym,dso"));
  const columns = "(event, tid, module, function, what is counted, sum)";
  return [
    { what: `functions ${columns}`, theirs: reported, ours: ourFunctions([path]) },
    { what: `functions in the text of perf script ${columns}`, theirs: reported, ours: ourFunctions([text, "--no-local-symbols"]) },
    { what: "stacks (event, frames, period)", theirs: scripted, ours: stacks(ourStacks(path, "iif(inlined, NULL, name)")) },
  ];
}

/** @type {Reference} */
export default {
  name: "perf",
  // `perf record --threads` writes a folder.
  reads: ({ path, isFolder, head }) => (isFolder ? existsSync(join(path, "data.0")) : head.toString("latin1", 0, 8) === "PERFILE2"),
  compare({ path }) {
    const folder = mkdtempSync(join(tmpdir(), "tracedrop-perf-"));
    try {
      const unpacked = join(folder, "perf.data");
      if (path.endsWith(".gz")) writeFileSync(unpacked, gunzipSync(readFileSync(path)));
      return compare(existsSync(unpacked) ? unpacked : path, folder);
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
};
