import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, openTimeline } from "./timeline.mjs";

async function search(t, text) {
  const timeline = await openTimeline(t);
  const box = timeline.page.getByRole("searchbox", { name: "Search slices" });
  await timeline.press("/");
  await timeline.page.keyboard.type(text);
  const expect = (outcome) => eventually(() => timeline.page.locator(".search-outcome > span").innerText(), outcome);
  return { timeline, box, expect };
}

test("case, whole word, regular expressions and arguments change the count", async (t) => {
  const { timeline, box, expect } = await search(t, "read");
  await expect("of 3");
  await timeline.button("Whole word").click();
  await expect("of 2");
  await timeline.button("Match case").click();
  await expect("of 1");
  await box.fill("lex|tick");
  await expect("No hits");
  await timeline.button("Regular expression").click();
  await expect("of 2");
  await box.fill("(lex");
  await expect("Not a regular expression: unclosed group");
  await box.fill("^a.json$");
  await expect("No hits");
  await timeline.button("Search arguments too").click();
  await expect("of 2");
});

test("hits are stepped through in order of time, also on a hidden track", async (t) => {
  const { timeline, box } = await search(t, "re");
  await timeline.choose("io 2", "Hide");
  const number = timeline.page.getByLabel("Hit number");
  const state = async () => [await number.inputValue(), await timeline.selected()];
  await box.focus();
  await timeline.press("Enter", "Enter");
  assert.deepEqual(await state(), ["2", "read at 320 µs"]);
  assert.ok((await timeline.titles()).includes("io 2"));
  await timeline.press("Shift+Enter", "Shift+Enter");
  assert.deepEqual(await state(), ["5", "thread at 850 µs"]);
  await number.fill("3");
  await timeline.press("Enter");
  assert.deepEqual(await state(), ["3", "render at 500 µs"]);
  await timeline.button("Next hit").click();
  await eventually(state, ["4", "Read ahead at 600 µs"]);
});

test("what a search misses is dimmed or hidden", async (t) => {
  const { timeline, box, expect } = await search(t, "");
  const colors = async () => [await timeline.color(250, "main", 1), await timeline.color(750, "main", 1)];
  const [parse, render] = await colors();
  await box.fill("parse");
  await expect("of 1");
  const [hit, dimmed] = await colors();
  assert.deepEqual(hit, parse);
  assert.ok(Math.max(...dimmed) - Math.min(...dimmed) < 10 && dimmed[0] < 250, `${dimmed} is grey`);
  const misses = (await timeline.panel("View")).getByRole("combobox", { name: "search misses" });
  await misses.selectOption("Hide");
  assert.deepEqual(await colors(), [parse, [255, 255, 255]]);
  await misses.selectOption("Keep");
  assert.deepEqual(await colors(), [parse, render]);
});

test("the list of hits is in order of time, and a row leads to its slice", async (t) => {
  const { timeline } = await search(t, "re");
  await timeline.button("List the hits").click();
  const grid = timeline.page.getByRole("grid", { name: "Hits" });
  const names = () => grid.locator("[role=gridcell]:first-child").allInnerTexts();
  await eventually(names, ["request", "read", "render", "Read ahead", "thread"]);
  await grid.getByText("Read ahead").click();
  await eventually(() => timeline.selected(), "Read ahead at 600 µs");
  await timeline.press("ArrowUp");
  await eventually(() => timeline.selected(), "render at 500 µs");
});

test("a search finds slices by their category, which the list of hits shows", async (t) => {
  const { timeline, expect } = await search(t, "disk");
  await expect("of 3");
  await timeline.button("List the hits").click();
  const rows = await timeline.app.gridRows("Hits");
  assert.deepEqual(rows.map((row) => [row[0], row[3]]), [["read", "disk"], ["Read ahead", "disk"], ["thread", "disk"]]);
});
