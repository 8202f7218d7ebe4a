// What the timeline spends its height on.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, openTimeline, span, thread } from "./timeline.mjs";

const threads = (count) => Array.from({ length: count }, (_, at) => [thread(at + 2, `pool${at}`), span("work", at + 2, 0, 1000)]).flat();

/** Two rows throughout, and 40 from 100 to 120 µs. */
const DEEP_FOR_A_MOMENT = [
  thread(1, "main"),
  span("run", 1, 0, 1000),
  span("loop", 1, 500, 500),
  ...Array.from({ length: 39 }, (_, depth) => span(`import${depth}`, 1, 100 + depth / 10, 20 - depth / 5)),
  ...threads(7),
];

async function openDeep(t) {
  const timeline = await openTimeline(t, DEEP_FOR_A_MOMENT, { viewport: { width: 1280, height: 1500 } });
  const rows = async () => {
    await timeline.idle();
    return ((await timeline.header("main").boundingBox()).height - 6) / 18;
  };
  return { timeline, rows };
}

test("a track is as tall as what is in view needs", async (t) => {
  const { timeline, rows } = await openDeep(t);
  assert.equal(await rows(), 6);
  await timeline.choose([110, "main", 1], "Fit to screen");
  assert.equal(await rows(), 40);
  await timeline.press("0");
  await timeline.drag([600, "pool0"], [900, "pool0"], "Alt");
  assert.equal(await rows(), 2);
});

test("folded rows open for a search, for a slice that is selected in them, and on a click", async (t) => {
  const { timeline, rows } = await openDeep(t);
  const box = timeline.page.getByRole("searchbox", { name: "Search slices" });
  await box.fill("import38");
  assert.equal(await rows(), 40);
  await box.press("Enter");
  await eventually(() => timeline.selected(), "import38 at 103.8 µs");
  await box.fill("");
  await timeline.press("Escape", "0");
  assert.equal(await rows(), 40);
  await timeline.press("Escape");
  await timeline.page.getByRole("button", { name: "34 deeper rows" }).click();
  assert.equal(await rows(), 40);
});

test("a double click zooms, though its first click opens the details under the pointer", async (t) => {
  const timeline = await openTimeline(t, [...threads(30), span("low", 50, 400, 100)]);
  await timeline.press("End");
  const [x, y] = await timeline.point(450, "50");
  assert.ok(y > 720 * 0.7);
  await timeline.page.mouse.dblclick(x, y, { delay: 60 });
  await eventually(() => timeline.visibleSpan(), "110 µs");
  assert.equal(await timeline.selected(), "low at 400 µs");
});
