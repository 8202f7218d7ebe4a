import assert from "node:assert/strict";
import { test } from "node:test";
import { fixture, openPage, trace } from "./harness.mjs";

const slices = (pid, list) => list.map(([name, ts, dur]) => ({ ph: "X", name, pid, tid: pid, ts, dur }));
const before = trace(
  slices(1, [
    ["step", 0, 100],
    ["<b>old</b>", 0, 60],
  ]),
  "before.json",
);
const after = trace(
  slices(7, [
    ["step", 0, 50],
    ["fresh", 0, 20],
  ]),
  "after.json",
);

async function openCompare(t, ...files) {
  const app = await openPage(t);
  await app.open(...files);
  await app.page.getByRole("tab", { name: "Compare" }).click();
  return app;
}

async function openBaseline(app, ...files) {
  await app.page.getByRole("button", { name: "Open baseline" }).click();
  const chooser = app.page.waitForEvent("filechooser");
  await app.page.getByRole("menuitem", { name: "Open files…" }).click();
  return app.load(async () => (await chooser).setFiles(files));
}

const changes = async (app) => (await app.gridRows("Changes")).map((row) => row.slice(0, 6));

test("the example ranks the fixed function first", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: Before and after" }).click());
  // perf report has 1443 of 2139 samples, and then 32 of 742, at 99 Hz.
  assert.deepEqual((await changes(app))[0], ["init_jitter_buffer", "14.6 s", "323 ms", "−14.3 s", "−97.8%", ""]);
  assert.match(await app.page.getByRole("region", { name: "CPU time" }).textContent(), /21.6 s → 7.49 s.*−65.3%/);
  await app.page.getByRole("button", { name: "Normalise" }).click();
  assert.deepEqual((await changes(app))[0].slice(0, 4), ["init_jitter_buffer", "67.5%", "4.3%", "−63.1%"]);
});

test("a baseline stays out of SQL, and what vanished is in the flame graph", async (t) => {
  const app = await openCompare(t, after);
  const { page } = app;
  assert.equal(await openBaseline(app, before), "ready");
  assert.deepEqual(await changes(app), [
    ["<b>old</b>", "60 µs", "0 ns", "−60 µs", "−100.0%", "gone"],
    ["fresh", "0 ns", "20 µs", "+20 µs", "–", "new"],
    ["step", "40 µs", "30 µs", "−10 µs", "−25.0%", ""],
  ]);
  assert.deepEqual(await app.query("select count(*) as n from slice"), [{ n: 2 }]);

  await page.getByRole("gridcell", { name: "step" }).click();
  await app.settled();
  const total = page.getByRole("table", { name: "Measures" }).getByRole("row", { name: "Total" });
  assert.deepEqual(await total.getByRole("cell").allTextContents(), ["100 µs", "50 µs", "−50 µs", "−50.0%"]);

  await page.getByRole("button", { name: "Flame graph" }).click();
  await app.settled();
  await page.locator(".compare .flame canvas").hover({ position: { x: 100, y: 55 } });
  const tip = { title: "<b>old</b>", Before: "60 µs", After: "0 ns", Change: "−60 µs (−100.0%, gone)" };
  assert.deepEqual(await app.tooltip(), tip);

  await page.getByRole("button", { name: "Close the baseline" }).click();
  await page.getByText("See what changed").waitFor();
  await page.getByRole("button", { name: "Undo" }).click();
  await app.settled();
  await page.locator(".compare .flame canvas").hover({ position: { x: 100, y: 55 } });
  assert.deepEqual(await app.tooltip(), tip);
});

test("a drop on the left half is the baseline, and one that cannot be read leaves it", async (t) => {
  const app = await openCompare(t, after);
  const drop = (name, text) =>
    app.page.evaluate(
      ([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer, clientX: 100 }));
      },
      [name, text],
    );
  assert.equal(await app.load(() => drop(before.name, String(before.buffer))), "ready");
  assert.equal(await app.load(() => drop("notes.txt", "?")), "error");
  assert.equal((await changes(app))[0][5], "gone");
});

test("two open runs swap, and two ranges of one run compare", async (t) => {
  const runs = await openCompare(t, before, after);
  assert.deepEqual((await changes(runs))[0].slice(3), ["−60 µs", "−100.0%", "gone"]);
  await runs.page.getByRole("button", { name: "Swap before and after" }).click();
  assert.equal((await changes(runs))[0][5], "new");

  const ranges = await openCompare(t, before);
  await ranges.page.getByRole("button", { name: "Start with its two halves" }).click();
  assert.deepEqual((await changes(ranges)).map((row) => row.slice(0, 3)), [
    ["step", "0 ns", "40 µs"],
    ["<b>old</b>", "50 µs", "10 µs"],
  ]);
});

test("a profile against a trace says why there are no rows", async (t) => {
  const app = await openCompare(t, after);
  await openBaseline(app, fixture("hotspots/fixed.perf-script.txt.gz"));
  await app.page.getByText("the side before has sampled stacks, and the side after has slices").waitFor();
});
