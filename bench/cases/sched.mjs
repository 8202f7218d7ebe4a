import { readFileSync, statSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { perfetto } from "../viewers.mjs";

const RECORDING = "tests/fixtures/sched/ftrace-tgid.txt.gz";
const SECONDS_PER_COPY = 5;
const RANGES = 300;

/**
 * Repeats a real recording, each copy at later seconds, and returns the number of switches.
 * @param {string} path
 * @param {number} megabytes
 * @param {(line: string) => string} edit
 */
function repeat(path, megabytes, edit) {
  const lines = gunzipSync(readFileSync(RECORDING)).toString().split(/^/m);
  const body = lines.map((line) => (line.startsWith("#") ? "" : edit(line))).join("");
  writeFileSync(path, lines.filter((line) => line.startsWith("#")).join(""));
  let copies = 0;
  for (; statSync(path).size < megabytes * 1e6; copies++) {
    const shift = copies * SECONDS_PER_COPY;
    const copy = body.replace(/(?<= )\d+(?=\.\d{6}: )/g, (seconds) => String(Number(seconds) + shift));
    writeFileSync(path, copy, { flag: "a" });
  }
  return { switches: copies * (body.split(" sched_switch: ").length - 1) };
}

/**
 * Leaves out births and deaths, so that a longer input has more events and no more threads.
 * @param {string} line
 */
const withSameThreads = (line) =>
  line.includes("sched_process_fork") ? "" : line.replace(/prev_state=[XZ]/, "prev_state=S");

/**
 * The median time of `cpu_usage` over ranges of about half the recording.
 * @param {import("playwright-core").Page} page
 */
async function measureRanges(page) {
  const median = await page.evaluate(async (count) => {
    const [row] = await window.tracedrop.query("select min(ts) as first, max(ts) as last from sched");
    const [first, length] = [Number(row.first), Number(row.last) - Number(row.first)];
    const times = [];
    for (let batch = 0; batch < 11; batch++) {
      const started = performance.now();
      for (let step = 0; step < count / 10; step++) {
        const start = first + Math.floor(length * ((step * 11 + batch) / (2.2 * count)));
        await window.tracedrop.query(`select sum(on_cpu_ns) from cpu_usage(${start}, ${start + Math.floor(length / 2)})`);
      }
      times.push((performance.now() - started) / (count / 10));
    }
    return times.sort((a, b) => a - b)[5];
  }, RANGES);
  return { "range query (µs)": median * 1000 };
}

const shared = { extension: ".txt", totals: { switches: "select count(*) from sched" }, queries: {} };

/** @type {import("../types.js").Case[]} */
export default [
  { ...shared, name: "ftrace", generate: (path, megabytes) => repeat(path, megabytes, (line) => line), peer: perfetto, tab: "Timeline" },
  ...[30, 300].map((megabytes) => ({
    ...shared,
    name: `sched-ranges-${megabytes}`,
    megabytes,
    generate: (/** @type {string} */ path, /** @type {number} */ size) => repeat(path, size, withSameThreads),
    measure: measureRanges,
  })),
];
