// One timed opening of one input in one viewer, in a browser of its own.
import { createReadStream, statSync } from "node:fs";
import { finished } from "node:stream/promises";
import { launchChromium } from "../tests/browser/chromium.mjs";
import { timeClick } from "./aggregates.mjs";
import { watchLongTasks } from "./long-tasks.mjs";
import { watchMemory } from "./memory.mjs";
import { timeReading } from "./reading.mjs";

/** @import { Page } from "playwright-core" */
/** @import { Case, Figures, Viewer } from "./types.js" */

export const OPEN = "open ms";
export const MEMORY = "added MB";

/** Viewers go on working in the background after they start and after they open a file. That is not timed. */
const SETTLE_MS = 3000;
const POLLING_MS = 50;
/** A peer gives no sign of a file that it cannot open. */
const OPEN_LIMIT_MS = 20 * 60_000;

/**
 * @param {Viewer} viewer
 * @param {string} input
 * @param {Case & { queries: Record<string, string> }} benchCase
 * @param {Case["measure"]} [inspect] Runs last, with the input still open. Only Tracedrop has one.
 * @returns {Promise<Figures>}
 */
export async function timeViewer(viewer, input, { queries, includesStart, isCold, tab }, inspect) {
  const picker = statSync(input).isDirectory() ? viewer.folderPicker : viewer.filePicker;
  if (!picker) throw new Error(`${viewer.name} cannot open a folder.`);
  const host = await viewer.host();
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, serviceWorkers: "block" });
    await isolate(page, new URL(host.url).origin);
    const start = async () => {
      await page.goto(host.url);
      await page.waitForSelector(viewer.idle, { state: "attached" });
    };
    // Every viewer finds the input in the system's cache, and not only the one that runs second.
    const isFile = picker === viewer.filePicker;
    if (isFile) await finished(createReadStream(input, { highWaterMark: 4 << 20 }).resume());
    if (!includesStart) await start();
    if (!isCold) await page.waitForTimeout(SETTLE_MS);

    const longestTask = inspect && !includesStart ? await watchLongTasks(page) : undefined;
    const addedMegabytes = await watchMemory(browser);
    const openMs = await elapsed(async () => {
      if (includesStart) await start();
      await page.setInputFiles(picker, input);
      await page.waitForFunction(viewer.isOpen, undefined, { timeout: OPEN_LIMIT_MS, polling: POLLING_MS });
      if (tab && inspect) await page.getByRole("tab", { name: tab, exact: true }).evaluate(timeClick);
    });
    /** @type {Figures} */
    const figures = { [OPEN]: openMs, [MEMORY]: addedMegabytes() };
    if (longestTask) figures["loading task ms"] = await longestTask();
    Object.assign(figures, await timeQueries(page, viewer, queries), await inspect?.(page, { input, openMs }));
    if (longestTask && isFile) figures["× reading"] = openMs / (await timeReading(page, input));
    return figures;
  } finally {
    await browser.close();
    host.close?.();
  }
}

/**
 * Peers look for helper processes, fonts and analytics. None of those may be reached.
 * @param {Page} page
 * @param {string} ownOrigin
 */
async function isolate(page, ownOrigin) {
  await page.route(
    (url) => url.protocol.startsWith("http") && url.origin !== ownOrigin,
    (route) => route.abort(),
  );
  await page.routeWebSocket(/.*/, (socket) => socket.close());
}

/**
 * @param {Page} page
 * @param {Viewer} viewer
 * @param {Record<string, string>} queries
 */
async function timeQueries(page, { query, argument }, queries) {
  /** @type {Figures} */
  const figures = {};
  if (!query || Object.keys(queries).length === 0) return figures;
  await page.evaluate(query, "select 1"); // Waits behind the viewer's own first queries.
  await page.waitForTimeout(SETTLE_MS);
  for (const [name, text] of Object.entries(queries)) {
    const sql = argument ? text.replace(/ARG\((\w+)\)/g, argument) : text;
    figures[`${name} ms`] = await elapsed(() => page.evaluate(query, sql));
  }
  const times = Object.values(figures);
  if (times.length > 1) figures["geometric mean ms"] = times.reduce((product, time) => product * time) ** (1 / times.length);
  return figures;
}

/** @param {() => Promise<unknown>} work */
async function elapsed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
