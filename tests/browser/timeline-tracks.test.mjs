import assert from "node:assert/strict";
import { test } from "node:test";
import { trace } from "./harness.mjs";
import { eventually, openTimeline, span, thread } from "./timeline.mjs";

const WHITE = [255, 255, 255];

test("tracks are pinned, moved, collapsed, hidden and filtered", async (t) => {
  const timeline = await openTimeline(t);
  const expect = (...titles) => eventually(() => timeline.titles(), titles);
  await timeline.header("ui 1").hover();
  await timeline.button("Pin ui 1").click();
  await expect("ui 1", "server 1", "main 1", "io 2", "heap value", "rss value");
  await timeline.click(400, "ui 1");
  assert.equal(await timeline.selected(), "paint at 200 µs");
  await timeline.choose("ui 1", "Unpin");

  await timeline.header("client").dragTo(timeline.header("main"));
  await timeline.button("Options of io 2").focus();
  await timeline.press("Alt+ArrowUp", "ArrowDown", "Alt+ArrowDown");
  await expect("client 2", "ui 1", "server 1", "io 2", "heap value", "main 1", "rss value");

  await timeline.button("server 1").click();
  await timeline.button("client 2").click();
  await expect("client 2", "server 1");
  // The client is busy from 200 to 800 µs.
  assert.notDeepEqual(await timeline.color(450, "client", 0, 9), await timeline.color(150, "client", 0, 9));
  assert.deepEqual(await timeline.color(950, "client", 0, 9), await timeline.color(150, "client", 0, 9));
  await timeline.button("Expand all").click();

  await timeline.choose("heap", "Hide");
  const filter = await timeline.panel("Filter");
  await filter.getByLabel("client 2").uncheck();
  await expect("server 1", "io 2", "main 1", "rss value");
  await filter.getByLabel("Filter tracks").fill("RSS");
  await expect("server 1", "rss value");
  await filter.getByRole("button", { name: "Show all" }).click();
  await expect("client 2", "ui 1", "server 1", "io 2", "heap value", "main 1", "rss value");
});

test("counters are overlaid, stacked and separated", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.choose("rss", "Overlay on the counter above");
  await timeline.hover(800, "heap");
  await eventually(async () => (await timeline.tooltip())?.slice(1), ["heap value", "30", "rss value", "60"]);
  // Overlaid counters are lines. Stacked, 10 + 40 of at most 90 fills the lower half and leaves the top clear.
  assert.deepEqual(await timeline.color(250, "heap", 0, 35), WHITE);
  await timeline.choose("heap", "Stack these counters");
  assert.notDeepEqual(await timeline.color(250, "heap", 0, 35), WHITE);
  assert.deepEqual(await timeline.color(250, "heap", 0, 15), WHITE);
  assert.notDeepEqual(await timeline.color(850, "heap", 0, 0), WHITE);
  await timeline.choose("heap", "Separate");
  assert.equal(await timeline.page.locator(".track-header", { hasText: "value" }).count(), 2);
});

test("slices are coloured by name, cname, category or an argument", async (t) => {
  const timeline = await openTimeline(t);
  const [parse, render, read] = [[250, "main", 1], [750, "main", 1], [390, "io 2"]];
  const same = async (one, other) => String(await timeline.color(...one)) === String(await timeline.color(...other));
  const [red, green, blue] = await timeline.color(690, "io 2");
  assert.ok(red > 2 * green && red > 2 * blue, "a terrible slice is red");
  assert.equal(await same(parse, render), false);
  const view = await timeline.panel("View");
  await view.getByRole("combobox", { name: "Colour by" }).selectOption("Category");
  assert.deepEqual([await same(parse, render), await same(parse, read)], [true, false]);
  await view.getByRole("combobox", { name: "Colour by" }).selectOption("Argument");
  await view.getByRole("textbox", { name: "Argument" }).fill("file");
  assert.deepEqual([await same(parse, render), await same(parse, read)], [false, true]);
});

test("flows are drawn through the selected slice, or by category", async (t) => {
  const timeline = await openTimeline(t);
  // The flush arrow runs along the row from 700 to 850 µs.
  const hasArrow = async () => String(await timeline.color(760, "io 2", 0, 0)) !== String(WHITE);
  assert.equal(await hasArrow(), false);
  await timeline.click(900, "io 2");
  assert.equal(await hasArrow(), true);
  await timeline.press("Escape");
  const flows = await timeline.panel("Flows");
  await flows.getByLabel("load 2").check();
  assert.equal(await hasArrow(), false);
  await flows.getByLabel("flush 1").check();
  assert.equal(await hasArrow(), true);
});

test("markers are added, renamed, recoloured, jumped to and deleted", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(200, "main", 1);
  await timeline.press("k", "Escape");
  await timeline.click(900, null);
  const before = await timeline.color(290, null, 0, 18);
  const list = await timeline.panel("Markers");
  const [range, point] = [0, 1].map((index) => list.getByRole("listitem").nth(index));
  assert.deepEqual(await range.locator("> span:not(.marker-owner)").allInnerTexts(), ["100 µs", "200 µs"]);
  assert.match(await point.getByTitle("Start").innerText(), /^(899|900)(\.\d+)? µs$/);
  await range.getByLabel("Marker name").fill("slow parse");
  await range.getByLabel("Change colour").click();
  assert.notDeepEqual(await timeline.color(290, null, 0, 18), before);
  await range.getByLabel("Jump to marker").click();
  assert.deepEqual([await timeline.visibleSpan(), await timeline.selection()], ["220 µs", "100 µs to 300 µs"]);
  await point.getByLabel("Delete marker").click();
  assert.equal(await list.getByLabel("Marker name").inputValue(), "slow parse");
  await list.getByRole("button", { name: "Delete all" }).click();
  assert.equal(await list.getByRole("listitem").count(), 0);
});

test("a run's clock is shifted by a number, or by aligning two slices", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.app.open(trace([thread(9, "gpu"), span("kernel", 9, 700, 100)], "device.json"));
  await timeline.click(200, "main", 1);
  await timeline.press("q");
  await timeline.choose([750, "gpu"], "Align with the selected slice");
  await timeline.click(150, "gpu");
  assert.equal(await timeline.selected(), "kernel at 100 µs");
  const shift = (await timeline.panel("Clocks")).getByLabel("device");
  assert.equal(await shift.inputValue(), "-600 µs");
  await shift.fill("0.05 ms");
  await timeline.press("Enter");
  assert.equal(await timeline.selected(), "kernel at 750 µs");
});

test("a marker stays on its events when an earlier file is added", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(200, "main", 1);
  await timeline.press("k");
  await timeline.app.open(trace([span("boot", 9, -300, 100)], "earlier.json"));
  assert.equal(await timeline.selected(), "parse at 400 µs");
  assert.equal(await (await timeline.panel("Markers")).getByTitle("Start").innerText(), "400 µs");
});

test("one spike among 50,000 noisy points reaches the top of its track", async (t) => {
  const value = (index) => (index === 30_000 ? 1000 : (index * 7919) % (200 + ((index >> 6) % 9) * 30));
  const point = (_, index) => ({ ph: "C", name: "load", pid: 1, ts: index / 50, args: { value: value(index) } });
  const timeline = await openTimeline(t, Array.from({ length: 50_001 }, point));
  const isDrawn = async (time, below) => Math.min(...(await timeline.color(time, "load", 0, below))) < 200;
  const near = [];
  for (const time of [599, 600, 601]) near.push(await isDrawn(time, -3));
  assert.ok(near.includes(true));
  assert.deepEqual([await isDrawn(590, -3), await isDrawn(590, 26)], [false, true]);
});
