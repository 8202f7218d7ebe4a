// A plain reading of Firefox Profiler's two formats, after docs-developer/CHANGELOG-formats.md in firefox-devtools/profiler.
import { readJson } from "../files.mjs";
import { ourStacks, summed } from "../stacks.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference, Row } from "../types.js" */

/** The phase of a marker that only ends another. */
const INTERVAL_END = 3;
/** A network request is one slice for either one or two markers, so those are not counted. */
const MARKERS = "SELECT name, count(*) FROM slice WHERE arg(id, 'type') IS NOT 'Network' GROUP BY 1";

/**
 * A column of a processed table, or of a raw one with its schema.
 * @param {any} table
 * @param {string} name
 * @returns {any[]}
 */
const column = (table, name) => (table?.schema ? table.data.map((/** @type {any[]} */ row) => row[table.schema[name]]) : table?.[name]) ?? [];

/**
 * The function in a raw frame's string. Addresses all get one name, as Tracedrop names only those outside any library.
 * @param {string} text
 */
function functionName(text) {
  const script = /^(?:(.*) \()?(.+?):\d+(?::\d+)?\)?(?:\[\d+\])?$/.exec(text);
  const native = /^(?:non-virtual thunk to )?(.*) \(in [^)]*\)/.exec(text);
  return native?.[1] ?? (script ? script[1] || `(root scope) ${script[2].split(" -> ").at(-1)}` : text);
}

/**
 * Each stack as `root;…;leaf`.
 * @param {any} tables
 * @param {string[]} strings
 */
function stackTexts({ stackTable, frameTable, funcTable }, strings) {
  // Until processed version 4, a function's name held its file.
  const nameOf = (/** @type {number} */ func) => (funcTable.fileName || funcTable.source ? String : functionName)(strings[funcTable.name[func]]);
  const names = funcTable
    ? column(frameTable, "func").map(nameOf)
    : column(frameTable, "location").map((index) => functionName(strings[index]));
  const parents = stackTable?.prefixOffset?.map((/** @type {number} */ back, /** @type {number} */ row) => (back ? row - back : null));
  const prefixes = parents ?? column(stackTable, "prefix");
  /** @type {string[]} */
  const texts = [];
  for (const [row, frame] of column(stackTable, "frame").entries()) {
    const name = names[frame].startsWith("0x") ? "[unknown]" : names[frame];
    texts.push(prefixes[row] === null ? name : `${texts[prefixes[row]]};${name}`);
  }
  return texts;
}

/**
 * A profile and those within it. Until raw version 5, another process was JSON text in the list of threads.
 * @param {any} profile
 * @returns {any[]}
 */
function processesOf(profile) {
  const inText = profile.threads.flatMap((/** @type {unknown} */ thread) => (typeof thread === "string" ? [JSON.parse(thread)] : []));
  return [profile, ...[...inText, ...(profile.processes ?? [])].flatMap(processesOf)];
}

/** @type {Reference} */
export default {
  name: "a plain reading of Firefox Profiler's formats",
  reads: ({ formats, head }) => formats.includes("firefox") && !head.includes("JSLB"),
  compare({ path }) {
    const profile = readJson(path);
    const [stacks, markers] = /** @type {Row[][]} */ ([[], []]);
    for (const { threads, shared } of processesOf(profile)) {
      const sharedTexts = shared?.stackTable && stackTexts(shared, shared.stringArray);
      for (const thread of threads.filter((/** @type {unknown} */ thread) => typeof thread !== "string")) {
        const strings = thread.stringTable ?? thread.stringArray ?? shared.stringArray;
        const [texts, weights] = [sharedTexts ?? stackTexts(thread, strings), column(thread.samples, "weight")];
        const event = thread.samples.weightType ?? "samples";
        for (const [row, stack] of column(thread.samples, "stack").entries()) {
          stacks.push([event, texts[stack] ?? "", (weights[row] ?? 1) * (event === "tracing-ms" ? 1e6 : 1)]);
        }
        const [phases, payloads] = [column(thread.markers, "phase"), column(thread.markers, "data")];
        for (const [row, name] of column(thread.markers, "name").entries()) {
          const type = payloads[row]?.type ?? "";
          const isSlice = type !== "Network" && !type.endsWith(" allocation");
          if (isSlice && phases[row] < INTERVAL_END) markers.push([strings[name], 1]);
        }
      }
    }
    const hasPhases = markers.length > 0;
    return [
      {
        what: "stacks (event, stack, weight)",
        theirs: summed(stacks),
        ours: ourStacks(path, "iif(name LIKE '0x%', '[unknown]', name)").filter(([event]) => !String(event).endsWith("allocations")),
      },
      { what: "markers (name, count)", theirs: summed(markers), ours: hasPhases ? query(MARKERS, path) : [] },
    ];
  },
};
