// Times every case of cases/ in Tracedrop and in its peer. Run it from the checkout's root; see docs/building.md.
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { timeCommands } from "./commands.mjs";
import { checkTotals, prepareInput } from "./input.mjs";
import { SLICE_QUERIES } from "./queries.mjs";
import { caseRows, formatFigure, formatTables, medians } from "./table.mjs";
import { MEMORY, OPEN, timeViewer } from "./timing.mjs";
import { otherBuild, tracedrop } from "./viewers.mjs";

/** @import { Case, Figures, Viewer } from "./types.js" */

function readOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { runs: { type: "string" }, megabytes: { type: "string" }, "no-peers": { type: "boolean" }, beside: { type: "string" } },
  });
  const [runs, megabytes] = [values.runs, values.megabytes].map((text) => {
    if (text !== undefined && !/^[1-9]\d*$/.test(text)) throw new Error(`${text} is not a positive whole number.`);
    return text === undefined ? undefined : Number(text);
  });
  return { filters: positionals, runs: runs ?? 3, megabytes, withPeers: !values["no-peers"], beside: values.beside };
}

/**
 * The cases whose names match any of the regular expressions, or all when there is none.
 * @param {string[]} filters
 */
async function selectCases(filters) {
  const folder = new URL("cases/", import.meta.url);
  const files = readdirSync(folder).filter((file) => file.endsWith(".mjs"));
  const modules = await Promise.all(files.sort().map((file) => import(new URL(file, folder).href)));
  /** @type {Case[]} */
  const all = modules.flatMap((module) => module.default);
  const selected = all.filter(({ name }) => filters.length === 0 || filters.some((filter) => new RegExp(filter).test(name)));
  if (selected.length === 0) throw new Error(`No case matches. There are: ${all.map(({ name }) => name).join(", ")}.`);
  return selected;
}

/**
 * @param {Case} benchCase
 * @param {ReturnType<typeof readOptions>} options
 */
async function timeCase(benchCase, { runs, megabytes, withPeers, beside }) {
  const { name, peer, queries = SLICE_QUERIES } = benchCase;
  const { path, totals } = await prepareInput(benchCase, megabytes);
  /** @type {Case["measure"]} */
  const inspect = async (page, opening) => {
    await checkTotals(page, benchCase, totals);
    return (await benchCase.measure?.(page, opening)) ?? {};
  };
  /** @type {[Viewer, Case["measure"]?][]} */
  const viewers = [[tracedrop, inspect]];
  // An older build may lack the tables that the totals come from.
  if (beside) viewers.push([otherBuild(beside), benchCase.measure ?? (async () => ({}))]);
  if (peer && withPeers) viewers.push([peer]);
  const timings = viewers.map(([viewer, measure]) => ({ viewer, measure, runs: /** @type {Figures[]} */ ([]) }));
  // The viewers take turns, so that a busy spell of the machine slows both.
  for (let run = 1; run <= runs; run++) {
    for (const { viewer, measure, runs } of timings) {
      const figures = await timeViewer(viewer, path, { ...benchCase, queries }, measure);
      const [open, memory] = [figures[OPEN], figures[MEMORY]].map(formatFigure);
      console.error(`${name}, ${viewer.name}, run ${run}: ${open} ms, ${memory} MB`);
      runs.push(figures);
    }
  }
  return caseRows(name, timings.map(({ viewer, runs }) => ({ viewer: viewer.name, figures: medians(runs), isPeer: viewer !== tracedrop })));
}

/**
 * @param {string} subject
 * @param {unknown} error
 */
function fail(subject, error) {
  console.error(`${subject}: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

try {
  const options = readOptions();
  /** @type {ReturnType<typeof caseRows>[]} */
  const finished = [];
  for (const benchCase of await selectCases(options.filters)) {
    for (const time of benchCase.commands ? [timeCase, timeCommands] : [timeCase]) {
      await time(benchCase, options).then(
        (rows) => finished.push(rows),
        (error) => fail(`${benchCase.name} failed`, error),
      );
    }
  }
  if (finished.length > 0) {
    console.log(`\nMedians of ${options.runs}. A ratio is the peer's figure over ours.\n\n${formatTables(finished)}`);
  }
} catch (error) {
  fail("error", error);
}
