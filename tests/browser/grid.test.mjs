import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { idle, rowsOf, trace } from "./harness.mjs";
import { openSql } from "./sql-page.mjs";

const slices = [["beta", 30], ["=cmd|<b>é</b>", 1500], ["Alpha", 200], ["gamma", 2]];
const sample = trace(slices.map(([name, dur], index) => ({ ph: "X", name, dur, pid: 1, tid: 1, ts: index * 2000 })));

async function openGrid(t, sql = "select name, dur from slice") {
  const opened = await openSql(t, sample);
  await opened.run(sql);
  return { ...opened, firsts: async () => (await rowsOf(opened.grid)).map((row) => row[0]) };
}

test("a heading sorts durations from the longest and names from A, and explains its column", async (t) => {
  const { grid, firsts } = await openGrid(t);
  const heading = grid.getByRole("button", { name: "dur" });
  assert.match(await heading.getAttribute("title"), /length in ns/);
  const ascending = slices.toSorted((a, b) => a[1] - b[1]);
  for (const expected of [ascending.toReversed(), ascending, slices]) {
    await heading.click();
    assert.deepEqual(await firsts(), expected.map(([name]) => name));
  }
  await grid.getByRole("button", { name: "name" }).click();
  assert.deepEqual((await firsts()).slice(1), ["Alpha", "beta", "gamma"]);
});

test("filters combine, and the file has what they leave", async (t) => {
  const { page, grid } = await openGrid(t);
  await grid.getByLabel("Filter dur").fill("> 10 us");
  await grid.getByLabel("Filter name").fill("!BETA");
  assert.deepEqual(await rowsOf(grid), [["=cmd|<b>é</b>", "1.5 ms"], ["Alpha", "200 µs"]]);
  await page.getByText("2 of 4 rows").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "CSV" }).click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), "\ufeffname,dur\n'=cmd|<b>é</b>,1500000\nAlpha,200000\n");

  await page.getByRole("button", { name: "Filter", exact: true }).click();
  await idle(page);
  await grid.getByRole("gridcell", { name: "gamma" }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Filter by this value" }).click();
  assert.deepEqual(await rowsOf(grid), [["gamma", "2 µs"]]);
});

test("a filter that is not understood is marked, and hides nothing", async (t) => {
  const { page, grid, firsts } = await openGrid(t);
  const filter = grid.getByLabel("Filter dur");
  await filter.fill(">abc");
  assert.deepEqual([(await firsts()).length, await filter.getAttribute("aria-invalid")], [4, "true"]);
  assert.match(await page.getByRole("alert").innerText(), /not applied. After >, type a time/);
  await filter.fill(">1 ms");
  assert.deepEqual([(await firsts()).length, await page.getByRole("alert").count()], [1, 0]);
});

test("the chart and the track of a result have the rows that pass its filters", async (t) => {
  const { app, page, grid } = await openGrid(t, "select ts, dur, name from slice");
  const tab = (name) => page.getByRole("tab", { name, exact: true }).click();
  for (const [text, points] of [[">100us", "2 points"], [">10us", "3 points"]]) {
    await tab("Table");
    await grid.getByLabel("Filter dur").fill(text);
    await tab("Chart");
    await page.getByRole("region", { name: "Result" }).getByText(points).waitFor();
  }
  await page.getByRole("button", { name: "Add as a track" }).click();
  await page.getByRole("tab", { name: "Timeline", selected: true }).waitFor();
  await page.locator(".track-header:not(.group)", { hasText: "Query 1" }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Select" }).click();
  assert.deepEqual((await app.gridRows("Slices by name")).map(([name]) => name), ["=cmd|<b>é</b>", "Alpha", "beta"]);
});

test("the keys select rows and copy them", async (t) => {
  const { page, grid } = await openGrid(t);
  await grid.focus();
  for (const key of ["End", "Shift+ArrowUp", "Control+c"]) await page.keyboard.press(key);
  await idle(page);
  assert.equal(await grid.getByRole("row", { selected: true }).count(), 2);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "name\tdur\nAlpha\t200000\ngamma\t2000\n");
});

test("dragging a heading's edge resizes its column", async (t) => {
  const { page, grid } = await openGrid(t);
  const { x, y, width } = await grid.getByRole("columnheader", { name: "name" }).boundingBox();
  await page.mouse.move(x + width - 2, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 400, y + 10);
  await page.mouse.up();
  assert.equal((await grid.getByRole("gridcell", { name: "beta" }).boundingBox()).width, 400);
});

const counting = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n";

test("each of a million rows can be reached, by the scroll bar, the wheel and the keys", async (t) => {
  const { page, grid, firsts } = await openGrid(t, `${counting} limit 1000000`);
  await grid.getByRole("button", { name: "i", exact: true }).click();
  await page.getByText("1,000,000 rows", { exact: true }).waitFor();
  await grid.evaluate((grid) => (grid.scrollTop = grid.scrollHeight / 2));
  const middle = Number((await firsts())[0]);
  assert.ok(Math.abs(middle - 500_000) < 200, String(middle));
  await grid.hover();
  await page.mouse.wheel(0, 66);
  await idle(page);
  assert.equal(Number((await firsts())[0]), middle + 3);
  await grid.press("End");
  assert.equal((await firsts()).at(-1), "1000000");
});

test("a result without end shows its first rows, and reads on when it is scrolled", async (t) => {
  const { page, grid, firsts } = await openGrid(t, counting);
  assert.deepEqual((await firsts()).slice(0, 3), ["1", "2", "3"]);
  const count = async () => Number((await page.getByText(/^First .* rows/).innerText()).replace(/\D/g, ""));
  const before = await count();
  await grid.press("End");
  assert.equal((await firsts()).at(-1), String(before));
  assert.ok((await count()) > before);
});
