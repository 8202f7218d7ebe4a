// perf.data against `perf report` and `perf script`. Both sides get the binaries that this machine has at the recorded paths.
// What `perf script` prints is opened too, which checks the reader of that text against the same figures.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { ourStacks, summed } from "../stacks.mjs";
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Comparison, Reference, Row } from "../types.js" */

/** perf names code that Tracedrop has no file for, such as the vDSO, so only the names in these modules are compared. */
const hasFile = (/** @type {string} */ module) => module === "[kernel.kallsyms]" || !/^(\[|unknown$)/.test(module);

/** @param {string[]} args */
const perf = (...args) => output("perf", [...args, "--force"], { install: "sudo apt-get install linux-perf" });

/** perf has a row for each address that it cannot name, and a stub's name depends on its version. */
const functionName = (/** @type {string} */ name) => (/^(0x)?[0-9a-f]{16}$|@plt$/.test(name) ? "[unknown]" : name.replace(/@@?[A-Z].*/, ""));

/** Tracedrop counts an event of a hybrid processor once for all kinds of core. */
const eventName = (/** @type {string} */ name) => name.replace(/^cpu_(?:core|atom|lowpower)\/(.*)\/(\w*)$/, "$1:$2").replace(/:$/, "");

/**
 * @param {Row[]} rows of (event, tid, module, function, samples, period)
 */
function functions(rows) {
  const named = rows.map(([event, tid, module, name, ...sums]) => {
    const known = String(module ?? "[unknown]").replace(/^perf-\d+\.map$|^\[JIT\].*/, "[JIT]");
    return [event, Number(tid), known, hasFile(known) ? functionName(String(name)) : "[unknown]", ...sums];
  });
  return summed(named, 2);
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

/** @param {string[]} paths */
function ourFunctions(paths) {
  const sql = `WITH RECURSIVE up(event, utid, weight, id) AS (
      SELECT event, utid, weight, stack_id FROM sample UNION ALL
      SELECT event, utid, weight, parent_id FROM up JOIN stack USING (id) JOIN frame ON frame.id = frame_id WHERE inlined AND parent_id NOTNULL)
    SELECT event, tid, module, frame.name, count(*) AS samples, sum(weight) AS period
    FROM up JOIN thread USING (utid) JOIN stack ON stack.id = up.id JOIN frame ON frame.id = frame_id WHERE NOT inlined GROUP BY 1, 2, 3, 4`;
  return functions(query(sql, ...paths));
}

/**
 * Rows of (event, stack, samples) from `perf script -F event,ip,sym,dso`.
 * @param {string} text
 */
function scriptedStacks(text) {
  const samples = text.split(/^(?=[^\t\n])/m).filter((sample) => sample.trim());
  const rows = samples.map((sample) => {
    const [, event, chain] = sample.match(/^\s*(\S+): (.*)$/s) ?? ["", "", ""];
    const frames = [...chain.matchAll(/^\s*[0-9a-f]+ (.*) \((.*)\)$/gm)];
    const names = frames.map(([, name, module]) => (hasFile(module) ? name : "[unknown]"));
    return [eventName(event), names.reverse().join(";"), 1];
  });
  return stacks(rows);
}

/**
 * Each program marks the place where it could not go on in its own way, so what is unknown at the root is left out.
 * @param {Row[]} rows of (event, stack, samples)
 */
function stacks(rows) {
  const tidy = (/** @type {string} */ stack) => stack.split(";").map(functionName).join(";").replace(/^(\[(unknown|callers unknown)\];)+/, "");
  return summed(rows.map(([event, stack, samples]) => [event, tidy(String(stack)), samples]), 1);
}

/**
 * The binaries that the recording maps, their debug files, and the kernel's symbols.
 * @param {string} path
 * @param {string} folder
 */
function companions(path, folder) {
  const mappings = perf("script", "-i", path, "--show-mmap-events", "-F", "tid").matchAll(/: r-?w?-?xp (\/[^/].*)$/gm);
  const binaries = [...new Set([...mappings].map(([, binary]) => binary))].filter(existsSync);
  const ids = binaries.map((binary) => perf("buildid-list", "-i", binary).trim());
  const debugFiles = ids.map((id) => `/usr/lib/debug/.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`).filter(existsSync);
  writeFileSync(join(folder, "kallsyms"), readFileSync("/proc/kallsyms"));
  return [...binaries, ...debugFiles, join(folder, "kallsyms")];
}

/**
 * @param {string} path
 * @param {string} folder for the files that this makes
 * @returns {Comparison[]}
 */
function compare(path, folder) {
  const [files, text, reported] = [[path, ...companions(path, folder)], join(folder, "script.txt"), reportedFunctions(path)];
  writeFileSync(text, perf("script", "-i", path, "--no-inline", "-F", "+period,+ip,+sym,+dso"));
  const frame = "iif(inlined, NULL, iif(module LIKE '[%' AND module != '[kernel.kallsyms]', '[unknown]', name))";
  const scripted = scriptedStacks(perf("script", "-i", path, "--no-inline", "--max-stack", "4096", "-F", "event,ip,sym,dso"));
  const columns = "(event, tid, module, function, samples, period)";
  return [
    { what: `functions ${columns}`, theirs: reported, ours: ourFunctions(files) },
    { what: `functions in the text of perf script ${columns}`, theirs: reported, ours: ourFunctions([text]) },
    { what: "stacks (event, frames, samples)", theirs: scripted, ours: stacks(ourStacks(frame, ...files)) },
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
