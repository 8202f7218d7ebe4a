// Times the timeline as a user drives it: searching, and holding the keys that zoom and pan.
import { watchLongTasks } from "./long-tasks.mjs";

/** @import { Page } from "playwright-core" */

/** At 60 frames a second, one takes 16.7 ms, or a multiple of that if it is late. */
const LATE_FRAME_MS = 25;

/**
 * @param {Page} page
 * @returns {Promise<import("./types.js").Figures>}
 */
export async function measureTimeline(page) {
  await page.getByRole("tab", { name: "Timeline" }).click();
  // Nearly every name holds a letter, so this finds the most that a search can.
  await page.getByRole("button", { name: "Regular expression" }).first().click();
  const find = await page.getByRole("searchbox", { name: "Search slices" }).evaluate(timeSearch, "[a-z]");
  await page.getByRole("searchbox", { name: "Search slices" }).evaluate(timeSearch, "");
  await page.locator("#timeline-canvas").hover();
  const [frames, longestTask] = [/** @type {number[]} */ ([]), await watchLongTasks(page)];
  for (const key of "wswswdada") frames.push(...(await framesWhileHeld(page, key, 700)));
  const onTime = frames.filter((frame) => frame < LATE_FRAME_MS).length / frames.length;
  const moving = { "frames on time %": 100 * onTime, "moving task ms": await longestTask() };
  await page.keyboard.press("0");
  // The tracks are fitted a moment later, which would count towards whatever is timed next.
  await page.waitForSelector("html:not([data-busy])");
  return { "find ms": find, ...moving };
}

/**
 * Runs in the page. From typing until the count and the dimmed slices are on screen.
 * @param {HTMLElement | SVGElement} box
 * @param {string} text
 */
async function timeSearch(box, text) {
  const start = performance.now();
  Object.assign(box, { value: text }).dispatchEvent(new Event("input"));
  do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  while (document.documentElement.hasAttribute("data-busy"));
  return performance.now() - start;
}

/**
 * The length of each frame, in milliseconds.
 * @param {Page} page
 * @param {string} key
 * @param {number} milliseconds
 */
async function framesWhileHeld(page, key, milliseconds) {
  await page.keyboard.down(key);
  const frames = await page.evaluate(async (milliseconds) => {
    const times = [await new Promise(requestAnimationFrame)];
    while (times[times.length - 1] - times[0] < milliseconds) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - times[index]);
  }, milliseconds);
  await page.keyboard.up(key);
  return frames;
}
