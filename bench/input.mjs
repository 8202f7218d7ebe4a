// Makes each case's input once, and checks what Tracedrop read from it.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { TOTALS } from "./queries.mjs";

/** @import { Case, Figures } from "./types.js" */

const FOLDER = process.env.TRACEDROP_BENCH_DATA || "target/bench";
const USUAL_MEGABYTES = 300;

/**
 * @param {Case} benchCase
 * @param {number} [wantedMegabytes] The default is the case's own size.
 * @returns {Promise<{ path: string, totals: Figures }>}
 */
export async function prepareInput({ name, input = name, extension, megabytes = USUAL_MEGABYTES, generate }, wantedMegabytes = megabytes) {
  const stem = resolve(FOLDER, wantedMegabytes === megabytes ? input : `${input}-${wantedMegabytes}mb`);
  const [path, totalsPath] = [stem + extension, `${stem}.totals.json`];
  // The totals are written last, so an input that was cut short is made again.
  if (!existsSync(path) || !existsSync(totalsPath)) {
    console.error(`Generating ${path}`);
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(totalsPath, JSON.stringify(await generate(path, wantedMegabytes)));
  }
  return { path, totals: JSON.parse(readFileSync(totalsPath, "utf8")) };
}

/**
 * Throws unless the open page has exactly the generator's totals.
 * @param {import("playwright-core").Page} page
 * @param {Case} benchCase
 * @param {Figures} totals
 */
export async function checkTotals(page, benchCase, totals) {
  /** @type {Record<string, string>} */
  const queries = { ...TOTALS, ...benchCase.totals };
  for (const [total, expected] of Object.entries(totals)) {
    if (!queries[total]) throw new Error(`There is no query for the total ${total}.`);
    const [row] = await page.evaluate((sql) => window.tracedrop.query(sql), queries[total]);
    const [actual] = Object.values(row);
    if (String(actual) !== String(expected)) throw new Error(`Tracedrop has ${total} ${actual}, not ${expected}.`);
  }
}
