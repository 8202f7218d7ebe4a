import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { file, fixture, openPage, trace } from "./harness.mjs";

const span = (name, ts, dur, tid = 1) => ({ ph: "X", pid: 1, tid, name, ts, dur });

// On thread 1, main (100 µs) holds parse (30, with read 10) and run (50, with run 20, with read 5). Thread 2 is a
// second main (20).
const EVENTS = [
  span("main", 0, 100),
  span("parse", 5, 30),
  span("read", 10, 10),
  span("run", 40, 50),
  span("run", 45, 20),
  span("read", 50, 5),
  span("main", 0, 20, 2),
];

async function openFlameGraph(t, events = EVENTS) {
  const app = await openPage(t);
  const { page } = app;
  await app.open(trace(events));
  await page.getByRole("tab", { name: "Flame graph" }).click();
  const canvas = page.getByRole("img", { name: "Flame graph" });
  /** The place that is `share` of the way across, in row `row`. */
  const at = async (share, row) => {
    await app.settled();
    return { position: { x: 8 + share * ((await canvas.boundingBox()).width - 16), y: 17 + row * 19 } };
  };
  const read = async (share, row) => {
    await canvas.hover(await at(share, row));
    return app.tooltip();
  };
  const save = async (name) => {
    await app.settled();
    await page.getByRole("button", { name: "Export" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("menuitem", { name }).click()]);
    return readFileSync(await download.path(), "utf8");
  };
  const crumbs = async () => {
    await app.settled();
    return page.getByRole("navigation", { name: "Zoom" }).getByRole("button").allInnerTexts();
  };
  return { app, page, canvas, at, read, save, crumbs };
}

test("a box shows its figures, zooms on a click, and the breadcrumb leads back", async (t) => {
  const { page, canvas, at, read, crumbs } = await openFlameGraph(t);
  const figures = { Total: "20 µs", Self: "15 µs", Calls: "1", "Of parent": "40.0%", "Of all": "16.7%" };
  assert.deepEqual(await read(0.1, 3), { title: "run", ...figures });
  assert.equal((await read(0.9, 1)).Calls, "2");

  await canvas.click(await at(0.5, 2));
  assert.deepEqual(await crumbs(), ["All", "main", "parse"]);
  assert.equal((await read(0.3, 3)).Total, "10 µs");
  await page.getByRole("button", { name: "All", exact: true }).click();
  assert.deepEqual(await crumbs(), ["All"]);
});

test("search gives the matched share, with case and regular expressions", async (t) => {
  const { app, page } = await openFlameGraph(t);
  const matched = async (text) => {
    await page.getByLabel("Search frames").fill(text);
    await app.settled();
    return page.locator(".flame-matched").innerText();
  };
  assert.equal(await matched("RUN"), "41.7% matched (50 µs)");
  await page.getByRole("button", { name: "Match case" }).click();
  assert.equal(await matched("RUN"), "No match");
  await page.getByRole("button", { name: "Regular expression" }).click();
  assert.equal(await matched("^r"), "50.0% matched (60 µs)");
  assert.match(await matched("(r"), /unclosed group/);
});

test("each shape exports its stacks", async (t) => {
  const { page, canvas, at, save } = await openFlameGraph(t);
  const stacks = async () => (await save("Folded stacks")).trim().split("\n").sort();
  const toggle = (name) => page.getByRole("button", { name }).click();
  await toggle("Fold recursion");
  const folded = ["main 40000", "main;parse 20000", "main;parse;read 10000", "main;run 45000", "main;run;read 5000"];
  assert.deepEqual(await stacks(), folded);

  await canvas.click({ ...(await at(0.02, 3)), button: "right" });
  await page.getByRole("menuitem", { name: "Focus on this function" }).click();
  await toggle("Inverted");
  assert.deepEqual(await stacks(), ["read;parse;main 10000", "read;run;main 5000"]);

  await toggle("Remove Focus: read");
  await toggle("By thread");
  assert.ok((await stacks()).includes("Thread 2 (pid 1, tid 2);main 20000"));
});

test("the picture exports as SVG in which names stay text", async (t) => {
  const name = '</text><script>"&';
  const { page, save } = await openFlameGraph(t, [span(name, 0, 10)]);
  const texts = await page.evaluate(
    (svg) => [...new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("text")].map((text) => text.textContent),
    await save("Flame graph as SVG"),
  );
  assert.deepEqual(texts, ["All", "10 µs", name, "10 µs"]);
});

test("keys move, zoom and lead to the slice on the timeline", async (t) => {
  const { app, page, crumbs } = await openFlameGraph(t);
  await app.settled();
  await page.locator(":focus").blur();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await crumbs(), ["All", "main", "parse"]);
  await page.keyboard.press("Backspace");
  assert.deepEqual(await crumbs(), ["All", "main"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("j");
  await page.getByRole("heading", { name: "read" }).waitFor();
  assert.match(await page.locator(".slice-facts").innerText(), /Start\s+10 µs/);
});

test("a stack that is thousands deep scrolls to its end", async (t) => {
  const depth = 5000;
  const events = Array.from({ length: depth }, (_, level) => span(`f${level}`, level, 100_000 - 2 * level));
  const { app, page, canvas } = await openFlameGraph(t, events);
  await app.settled();
  await page.locator(".flame-scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  const { x, y, height } = await canvas.boundingBox();
  await page.mouse.move(x + 100, y + height - 17);
  await page.getByRole("tooltip").getByText(`f${depth - 1}`).waitFor();
});

test("a flame graph that is mostly unnamed, or has no callers, says what mends it", async (t) => {
  const app = await openPage(t);
  const advice = async () => (await app.settled(), app.page.getByRole("note").allInnerTexts());
  await app.open(fixture("hotspots/slow.perf.data.gz"));
  assert.match((await advice()).join("\n"), /^100\.0% of the samples are in code with no name\. Drop \S+render-slow [^\n]+$/);
  await app.screenshot("flame-unnamed");
  await app.open(fixture("hotspots/bin/render-slow"));
  assert.deepEqual(await advice(), []);

  const broken = await openPage(t);
  const sample = (second) => `app 7 ${second}.0: 1000 cpu-clock:\n\t1130 crunch+0x10 (/opt/app)\n\t3f8 [unknown] ([unknown])\n\n`;
  await broken.open(file("perf.txt", sample(1) + sample(2)));
  assert.match(await broken.page.getByRole("note").innerText(), /^100\.0% of the samples have no callers\..*--call-graph dwarf/);
});

test("transforms form a chain that the tables follow, that is undone, and that survives a reload", async (t) => {
  const { app, page, canvas, at } = await openFlameGraph(t);
  const selfTimes = async () => (await app.gridRows("Top functions")).map((row) => `${row[0]} ${row[2]}`);
  const chain = () => page.getByRole("list", { name: "Transforms" }).getByRole("listitem").allInnerTexts();
  assert.deepEqual(await selfTimes(), ["run 45 µs", "main 40 µs", "parse 20 µs", "read 15 µs"]);

  await canvas.click({ ...(await at(0.02, 4)), button: "right" });
  assert.match(await page.getByRole("row", { selected: true }).innerText(), /^read/);
  await page.getByRole("menuitem", { name: "Merge into its caller" }).click();
  assert.deepEqual(await selfTimes(), ["run 50 µs", "main 40 µs", "parse 30 µs"]);
  await page.getByRole("gridcell", { name: "run", exact: true }).click();
  await app.settled();
  await page.keyboard.press("d");
  assert.deepEqual(await selfTimes(), ["main 40 µs", "parse 30 µs"]);

  await page.waitForFunction(() => location.hash.includes("drop"));
  const again = await openPage(t, { url: page.url() });
  await again.open(trace(EVENTS));
  assert.deepEqual((await again.gridRows("Top functions")).map((row) => row[0]), ["main", "parse"]);

  await page.getByRole("tab", { name: "Hotspots" }).click();
  assert.deepEqual(await chain(), ["Merge: read", "Drop: run"]);
  await page.keyboard.press("u");
  await app.settled();
  assert.match(await page.getByRole("region", { name: "Top hotspots" }).innerText(), /run\s+50 µs/);
});

test("a memory snapshot shows its peak, and then the moment that is clicked", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("languages/pytorch/small.pickle"));
  const live = async () => (await app.gridRows("Top functions")).slice(0, 2).map((row) => `${row[0]} ${row[2]}`);
  assert.deepEqual(await live(), ["forward 800 B", "at::_ops::mm::call 300 B"]);
  const legend = await app.page.getByRole("list", { name: "Colours" }).getByRole("listitem").allInnerTexts();
  assert.deepEqual(legend, ["User code", "Library"]);
  // The history lasts 71 µs, and nothing happens between its 61st and its last.
  const { x, y, width, height } = await app.page.getByRole("img", { name: "Memory over time" }).first().boundingBox();
  await app.page.mouse.click(x + width * 0.92, y + height / 2);
  assert.deepEqual(await live(), ["forward 400 B", "load 100 B"]);
});

test("Find in Timeline leaves full screen", async (t) => {
  const { app, page, canvas, at } = await openFlameGraph(t);
  await page.getByRole("button", { name: "Full screen" }).click();
  await page.waitForFunction(() => document.fullscreenElement);
  await canvas.click(await at(0.5, 1));
  await page.getByLabel("Search frames").fill("read");
  await app.settled();
  await page.getByRole("button", { name: "Find in Timeline" }).click();
  await page.waitForFunction(() => !document.fullscreenElement);
  await page.getByRole("heading", { name: "main" }).waitFor();
});

test("samples without times say that they cover the whole recording while a time is selected", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  const lines = ["app 1 1.000000: 500 cpu-clock: 10 work (/app)", "app 1 2.000000: 500 cpu-clock: 10 work (/app)", "app 1 18446744069.414584: 900 offcpu-time: 20 read (/app)"];
  await app.open(file("perf.txt", `${lines.join("\n")}\n`));
  await app.tab("Flame graph");
  await page.getByRole("combobox", { name: "Event" }).selectOption({ label: "offcpu-time" });
  const notes = () => app.settled().then(() => page.getByRole("note").filter({ hasText: "Whole recording", visible: true }).count());
  assert.equal(await notes(), 0);

  const { x, y, width, height } = await page.locator(".activity-strip canvas").boundingBox();
  await page.mouse.move(x + width * 0.3, y + height / 3);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.6, y + height / 3, { steps: 3 });
  await page.mouse.up();
  assert.equal(await notes(), 1);
  assert.ok((await app.gridRows("Top functions"))[0].includes("900 ns"));
  await page.getByRole("combobox", { name: "Event" }).selectOption({ label: "cpu-clock" });
  assert.equal(await notes(), 0);
});

test("a list of hundreds of threads is whole, and shows its choice on the next page", async (t) => {
  const threads = 600;
  const events = Array.from({ length: threads }, (_, index) => span(`work ${index + 1}`, 0, threads - index, index + 1));
  const { app, page, read } = await openFlameGraph(t, events);
  const picker = page.getByRole("combobox", { name: "Thread" }).filter({ visible: true });
  await app.settled();
  const titles = await picker.getByRole("option").allTextContents();
  assert.equal(titles.length, threads + 1);
  const last = titles.find((title) => /\b600\b/.test(title));
  await picker.selectOption({ label: last });
  assert.equal((await read(0.5, 1)).title, "work 600");
  await app.tab("Hotspots");
  await app.settled();
  assert.equal(await picker.evaluate((select) => select.selectedOptions[0].text), last);
});
