import assert from "node:assert/strict";
import { test } from "node:test";
import { fixture, openPage, trace } from "./harness.mjs";
import { openTimeline, span, thread } from "./timeline.mjs";

/** Drives the Curves page. Places on the chart are shares of its plot's width and height, from the bottom left. */
function curves(app) {
  const { page } = app;
  const point = async (x, y) => {
    await app.settled();
    const box = await page.getByRole("img", { name: "Crosshair" }).boundingBox();
    return [box.x + 64 + x * (box.width - 80), box.y + box.height - 24 - y * (box.height - 34)];
  };
  return {
    async choose(name) {
      await page.getByRole("tab", { name: "Curves" }).click();
      await page.getByRole("navigation", { name: "Curves" }).getByText(name, { exact: true }).click();
    },
    async read(x, y = 0.5) {
      await page.mouse.move(...(await point(x, y)));
      return app.tooltip();
    },
    async drag(from, to) {
      await page.mouse.move(...(await point(from, 0.5)));
      await page.mouse.down();
      await page.mouse.move(...(await point(to, 0.5)), { steps: 3 });
      await page.mouse.up();
    },
    rightClick: async (x, y) => page.mouse.click(...(await point(x, y)), { button: "right" }),
    count: () => app.settled().then(() => page.locator(".curve-count").innerText()),
    rows: () => app.gridRows("Curve data"),
    findInTimeline: () => page.getByRole("menuitem", { name: "Find in Timeline" }).click(),
  };
}

const STEPS = [thread(1, "worker"), ...[[0, 100], [200, 400], [600, 100], [950, 50]].map(([ts, dur]) => span("step", 1, ts, dur))];

async function selectedStart(app) {
  await app.page.locator(".slice-facts").waitFor();
  await app.settled();
  return app.page.locator(".slice-facts dd").first().innerText();
}

test("a slice's durations are charted with their average, and a point leads back to its slice", async (t) => {
  const timeline = await openTimeline(t, STEPS);
  const chart = curves(timeline.app);
  await timeline.choose([50, "worker"], "Duration chart by block");
  assert.deepEqual(await chart.read(0.2), { title: "200 µs", Duration: "400 µs", Average: "162.5 µs" });
  assert.deepEqual((await chart.rows()).map((row) => row[1]), ["100 µs", "400 µs", "100 µs", "50 µs"]);

  await timeline.page.getByRole("group", { name: "Legend" }).getByRole("button", { name: "Average" }).click();
  assert.deepEqual(await chart.read(0.2), { title: "200 µs", Duration: "400 µs" });

  await chart.rightClick(200 / 950, 0.999);
  await chart.findInTimeline();
  assert.equal(await selectedStart(timeline.app), "200 µs");
});

test("bubbles are the gaps above zero, and a row leads to the slice after its gap", async (t) => {
  const timeline = await openTimeline(t, STEPS);
  const chart = curves(timeline.app);
  await timeline.choose([50, "worker"], "Bubble chart by block");
  assert.deepEqual(await chart.rows(), [["100 µs", "100 µs", "175 µs"], ["700 µs", "250 µs", "175 µs"]]);
  await timeline.page.getByRole("gridcell", { name: "250 µs" }).click({ button: "right" });
  await chart.findInTimeline();
  assert.equal(await selectedStart(timeline.app), "950 µs");
});

test("a long counter keeps its spike, zooms to every point with its table, and zooms out", async (t) => {
  const app = await openPage(t);
  const value = (ts) => (ts === 25_000 ? 1000 : ts % 7);
  await app.open(trace(Array.from({ length: 50_001 }, (_, ts) => ({ ph: "C", name: "load", pid: 1, ts, args: { value: value(ts) } }))));
  const chart = curves(app);
  await app.page.getByRole("tab", { name: "Curves" }).click();
  assert.equal(await chart.count(), "50,001 points, extremes shown");
  assert.deepEqual(Object.values(await chart.read(0.503, 0.999)), ["25 ms", "1,000"]);

  await chart.drag(0.49, 0.51);
  const count = await chart.count();
  assert.ok(Math.abs(Number(count.replace(/,| points$/g, "")) - 1000) < 60, count);
  const [[time, first]] = await chart.rows();
  const ts = Math.round(parseFloat(time) * 1000);
  assert.ok(Math.abs(ts - 24_500) < 60, time);
  assert.equal(first, String(value(ts)));
  assert.equal(await app.page.locator(".curve .grid-count").innerText(), count.replace("points", "rows"));

  await chart.rightClick(0.1, 0.5);
  assert.equal(await chart.count(), "50,001 points, extremes shown");
});

test("a database's curves take other columns, and a view that its producer broke is rebuilt", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  await app.open(fixture("vllm-tiny/profiler.db.gz"));
  const chart = curves(app);

  await chart.choose("Batch_Token_curve");
  assert.equal(await chart.count(), "49 points");
  const first = { total_scheduled_tokens: "355", prefill_scheduled_tokens: "355", decode_scheduled_tokens: "0" };
  assert.deepEqual(await chart.read(0.001), { title: "batch_id 0", ...first });
  await chart.drag(9.5 / 48, 19.5 / 48);
  assert.equal(await chart.count(), "10 points");
  assert.equal((await chart.rows())[0][0], "10");

  await page.getByRole("button", { name: "Keep the zoom" }).click();
  await chart.choose("Batch_Size_curve");
  assert.equal(await chart.count(), "10 points");
  await page.getByRole("button", { name: "Columns" }).click();
  await page.getByRole("checkbox", { name: "prefill_batch_size" }).uncheck();
  await page.keyboard.press("Escape");
  assert.deepEqual(Object.keys(await chart.read(0.5)), ["title", "total_batch_size", "decode_batch_size"]);

  await chart.choose("Request_Status_curve");
  await page.getByText("Rebuilt from its table").waitFor();
  assert.equal(await chart.count(), "32 points");
});

test("a database's local times line up with the trace, and lead to the timeline", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("vllm-tiny/profiler.db.gz"), fixture("vllm-tiny/chrome_tracing.json.gz"));
  const chart = curves(app);
  await chart.choose("Request_Latency_curve");
  // The first row is at 15:48:03.227357 in UTC+8.
  const [{ start }] = await app.query("select min(ts) as start from slice");
  const expected = `${Number(1_736_408_883_227_357_000n - start) / 1e6} ms`;
  assert.equal((await chart.read(0.001)).title, expected);

  await app.page.getByRole("gridcell", { name: "15:48:03:227357" }).click({ button: "right" });
  await chart.findInTimeline();
  await app.page.locator("#timeline-canvas").waitFor();
  await app.settled();
  // That moment, the end of the first reply, is now in the middle of the view.
  const canvas = await app.page.locator("#timeline-canvas").boundingBox();
  const track = await app.page.getByText("Engine(5200)", { exact: true }).boundingBox();
  await app.page.mouse.move(canvas.x + canvas.width / 2 - 1, track.y + track.height / 2);
  assert.equal((await app.tooltip()).title, "httpRes");
});
