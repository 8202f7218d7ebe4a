import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, openTimeline, span, thread } from "./timeline.mjs";

test("the pointer tells what is under it, and a click selects it", async (t) => {
  const timeline = await openTimeline(t);
  assert.deepEqual(await timeline.titles(), ["server 1", "main 1", "io 2", "heap value", "rss value", "client 2", "ui 1"]);
  await timeline.hover(200, "main", 1);
  await eventually(() => timeline.tooltip(), ["parse", "Duration", "200 µs", "Start", "100 µs", "Category", "cpu"]);
  await timeline.hover(52, "io 2");
  await eventually(() => timeline.tooltip(), ["tick", "Duration", "instant", "Start", "50 µs"]);
  await timeline.hover(600, "heap");
  await eventually(async () => (await timeline.tooltip())?.slice(1), ["heap value", "30"]);
  await timeline.click(650, "io 2");
  assert.equal(await timeline.selected(), "Read ahead at 600 µs");
  await timeline.click(500, "io 2");
  assert.equal(await timeline.selected(), "");
});

test("buttons, wheel, drag and keys zoom and pan, and zooms are undone", async (t) => {
  const timeline = await openTimeline(t);
  const { page } = timeline;
  assert.equal(await timeline.visibleSpan(), "1.01 ms");
  await timeline.button("Zoom in").click();
  assert.equal(await timeline.visibleSpan(), "505 µs");
  await timeline.button("Reset zoom").click();

  await timeline.drag([102, "main", 1], [298, "main", 1], "Alt");
  assert.equal(await timeline.visibleSpan(), "200 µs");
  timeline.view = [100, 300];
  await timeline.drag([280, "io 2"], [130, "io 2"], "Shift");
  timeline.view = [250, 450];
  await timeline.click(325, "io 2");
  assert.equal(await timeline.selected(), "read at 320 µs");
  await timeline.press("f");
  assert.equal(await timeline.visibleSpan(), "88 µs");
  await timeline.press("Backspace");
  assert.equal(await timeline.visibleSpan(), "200 µs");
  await timeline.choose([260, "io 2"], "Undo zoom");
  assert.equal(await timeline.visibleSpan(), "1.01 ms");

  timeline.view = [-5, 1005];
  await timeline.choose([600, "main", 1], "Fit to screen");
  assert.equal(await timeline.visibleSpan(), "330 µs");
  await timeline.press("0");
  await timeline.hover(140, "main", 2);
  await timeline.press("w");
  assert.ok(parseFloat(await timeline.visibleSpan()) < 700 && (await timeline.visibleSpan()).endsWith("µs"));
  await page.keyboard.down("Control");
  for (let turn = 0; turn < 8; turn++) await page.mouse.wheel(0, -500);
  await page.keyboard.up("Control");
  await eventually(() => timeline.visibleSpan(), "1 ns");
  await eventually(async () => (await timeline.tooltip())?.[0], "lex");

  await timeline.press("0");
  await timeline.drag([102, "main", 1], [298, "main", 1], "Alt");
  timeline.view = [100, 300];
  await timeline.hover(295, "main", 1);
  await eventually(async () => (await timeline.tooltip())?.[0], "parse");
  await timeline.press("d");
  await eventually(async () => (await timeline.tooltip())?.[0] === "parse", false);
});

test("keys alone lead to parent, child and neighbour, and along a flow", async (t) => {
  const timeline = await openTimeline(t);
  const steps = [
    [["Enter"], "request at 0 ns"],
    [["ArrowDown", "ArrowDown"], "lex at 120 µs"],
    [["ArrowUp", "ArrowRight"], "render at 500 µs"],
    [["ArrowRight", "ArrowLeft"], "parse at 100 µs"],
    [["]"], "read at 320 µs"],
    [["]"], "render at 500 µs"],
    [["[", "["], "parse at 100 µs"],
    [["Escape"], ""],
  ];
  for (const [keys, expected] of steps) {
    await timeline.press(...keys);
    assert.equal(await timeline.selected(), expected, `after ${keys}`);
  }
});

test("a dragged area snaps to slice edges, and the strip's brush is the same selection", async (t) => {
  const timeline = await openTimeline(t);
  const { page } = timeline;
  await timeline.drag([103, "main", 1], [397, "io 2"]);
  assert.equal(await timeline.selection(), "100 µs to 400 µs");
  assert.match(await page.locator(".strip-caption").innerText(), /Selected on 2 tracks\s+300 µs/);

  await (await timeline.panel("View")).getByLabel("Snap").uncheck();
  await timeline.press("Escape");
  await timeline.drag([103, "main", 1], [397, "io 2"]);
  assert.match(await timeline.selection(), /^10[23](\.\d+)? µs to 39[67](\.\d+)? µs$/);

  await timeline.button("Clear selection").click();
  const strip = await page.locator("#activity-strip").boundingBox();
  await page.mouse.move(strip.x + strip.width / 2, strip.y + 20);
  await page.mouse.down();
  await page.mouse.move(strip.x - 50, strip.y + 20, { steps: 3 });
  await page.mouse.up();
  assert.match(await timeline.selection(), /^0 ns to (499|500)(\.\d+)? µs$/);
  await timeline.button("Zoom into selection").click();
  assert.match(await timeline.visibleSpan(), /^5(49|50|51) µs$/);
});

test("of 20,000 tracks only those on screen have headers, and a deep slice can be reached", async (t) => {
  const events = Array.from({ length: 20_000 }, (_, tid) => span("work", tid + 1, 0, 1000));
  const deep = Array.from({ length: 5000 }, (_, depth) => span(`depth ${depth}`, 0, depth / 20, 1000 - depth / 10));
  const timeline = await openTimeline(t, [thread(0, "deep"), ...deep, ...events]);
  await timeline.press("End");
  const titles = await timeline.titles();
  assert.ok(titles.length < 30);
  assert.equal(titles.at(-1), "Thread 20000");
  await timeline.page.getByRole("searchbox", { name: "Search slices" }).fill("depth 4321");
  await timeline.press("Enter");
  assert.equal(await timeline.selected(), "depth 4321 at 216.05 µs");
  assert.deepEqual(await timeline.titles(), ["deep 0"]);
});
