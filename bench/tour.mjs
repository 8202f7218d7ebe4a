// Visits every view that the open files have, and makes the two large exports.
import { timeClick } from "./aggregates.mjs";
import { watchLongTasks } from "./long-tasks.mjs";

/** @import { Locator, Page } from "playwright-core" */

/**
 * @param {Page} page
 * @returns {Promise<import("./types.js").Figures>}
 */
export async function measureTour(page) {
  const longestTask = await watchLongTasks(page);
  const times = [];
  for (const tab of await page.getByRole("tablist", { name: "Pages" }).getByRole("tab").all()) {
    times.push(await tab.evaluate(timeClick));
    // A view may bring tabs of its own, or take some away.
    const views = page.getByRole("main").getByRole("tab");
    for (let place = 0; place < (await views.count()); place++) times.push(await views.nth(place).evaluate(timeClick));
  }
  return { "slowest view ms": Math.max(...times), "view task ms": await longestTask(), ...(await measureExports(page)) };
}

/** @param {Page} page */
async function measureExports(page) {
  /** @param {string} name */
  async function menuItem(name) {
    await page.getByRole("banner").getByRole("button", { name: "Export" }).click();
    return page.getByRole("menuitem", { name });
  }
  /** @param {Locator} control */
  async function timeDownload(control) {
    // Save is disabled until the dialog has its list.
    await control.click({ trial: true });
    const start = performance.now();
    const [download] = await Promise.all([page.waitForEvent("download"), control.dispatchEvent("click")]);
    const time = performance.now() - start;
    await download.delete();
    return time;
  }
  await (await menuItem("Save as HTML")).click();
  const save = { "save ms": await timeDownload(page.getByRole("button", { name: "Save", exact: true })) };
  const json = await menuItem("Chrome JSON");
  return (await json.isEnabled()) ? { ...save, "as JSON ms": await timeDownload(json) } : save;
}
