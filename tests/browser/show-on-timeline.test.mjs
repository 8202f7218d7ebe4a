// Whichever page leads to the timeline, what it points at can be seen there.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openPage, root } from "./harness.mjs";
import { Timeline, eventually, openTimeline, span } from "./timeline.mjs";

const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
const isFullScreen = (page) => page.evaluate(() => document.fullscreenElement !== null);
const sliceSearch = (page) => page.getByRole("searchbox", { name: "Search slices" }).inputValue();

test("a name in Overview leads to its longest slice, on a hidden track and past a search that misses it", async (t) => {
  const timeline = await openTimeline(t, [span("load all", 1, 0, 1000), span("load", 1, 10, 20), span("load", 2, 600, 300)]);
  const { page } = timeline;
  await timeline.choose("Thread 2", "Hide");
  await page.getByRole("searchbox", { name: "Search slices" }).fill("all");
  await tab(page, "Overview");
  await page.getByRole("gridcell", { name: "load", exact: true }).dblclick();
  await eventually(() => timeline.selected(), "load at 600 µs");
  assert.deepEqual([(await timeline.titles()).includes("Thread 2"), await sliceSearch(page)], [true, ""]);
});

test("a cold flame graph in full screen leads to the thread that waited", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  await app.open(join(root, "www/examples/busy-server/perf-sched.txt.zst"));
  await page.getByRole("button", { name: "By thread" }).click();
  await page.getByRole("button", { name: "Full screen" }).click();
  await eventually(() => isFullScreen(page), true);
  const search = page.getByRole("searchbox", { name: "Search frames" });
  await search.fill("rcu_preempt");
  await app.settled();
  await search.press("Enter");
  await page.getByRole("button", { name: "Find in Timeline" }).click();
  await new Timeline(app).header("rcu_preempt").waitFor();
  await eventually(() => isFullScreen(page), false);
  assert.equal(await sliceSearch(page), "");
});
