import assert from "node:assert/strict";
import { test } from "node:test";
import { reopen, savePage } from "./exports.mjs";
import { file, fixture, idle, openPage, rowsOf, trace } from "./harness.mjs";
import { openSql } from "./sql-page.mjs";
import { Timeline } from "./timeline.mjs";

const span = (name, ts, dur, more) => ({ ph: "X", name, pid: 1, tid: 1, ts, dur, ...more });
const events = [
  span("frame", 1000, 5000, { args: { size: { x: 3 } } }),
  span("paint", 2000, 1500),
  span("frame", 8000, 2000),
  { ph: "C", name: "load", pid: 1, ts: 1000, args: { value: 2 } },
  { ph: "s", name: "hop", cat: "f", id: 1, pid: 1, tid: 1, ts: 2500 },
  { ph: "f", name: "hop", cat: "f", id: 1, pid: 1, tid: 1, ts: 8500, bp: "e" },
];

test("tracedrop.query gives objects, with BigInt beyond 2^53", async (t) => {
  const app = await openPage(t);
  await app.open(trace(events));
  const sql = `select sum(dur) as total, 9007199254740991 as safe, -9007199254740993 as big, 0.5 as real, null as none,
    arg(0, 'size.x') as x from slice`;
  const row = { total: 8_500_000, safe: 9007199254740991, big: -9007199254740993n, real: 0.5, none: null, x: 3 };
  assert.deepEqual(await app.query(sql), [row]);
  await assert.rejects(app.query("select nmae from slice"), /no such column: nmae \(line 1, column 8\)/);
});

test("a query runs from the editor, and comes back from the history after a reload", async (t) => {
  const { app, page, grid, editor, run } = await openSql(t, trace(events));
  await run("select name, sum(dur) as total_ns from slice group by name");
  assert.deepEqual(await rowsOf(grid), [["frame", "7 ms"], ["paint", "1.5 ms"]]);

  await page.reload();
  await page.waitForSelector("html[data-state=empty]");
  await app.open(trace([span("other", 0, 4)]));
  await page.getByRole("tab", { name: "SQL" }).click();
  await page.getByRole("tab", { name: "History" }).click();
  await editor.fill("-- a draft");
  await page.getByRole("button", { name: /total_ns/ }).click();
  assert.deepEqual(await rowsOf(grid), [["other", "4 µs"]]);
  await editor.press("Control+z");
  assert.equal(await editor.inputValue(), "-- a draft");
});

test("every example gives rows", async (t) => {
  const many = Array.from({ length: 40 }, (_, index) => span("paint", 20_000 + index * 10, 1));
  const { page, grid } = await openSql(t, trace([...events, ...many]));
  await page.getByRole("tab", { name: "Examples" }).click();
  const examples = await page.getByRole("tabpanel", { name: "Examples" }).getByRole("button").all();
  assert.ok(examples.length >= 10);
  for (const example of examples) {
    await example.click();
    assert.notDeepEqual(await rowsOf(grid), [], await example.innerText());
  }
});

test("an error points at its place, and a long query stops and may run longer", async (t) => {
  const { page, grid, editor, run } = await openSql(t, trace(events));
  await run("select '😀',\n  s.nmae from slice s");
  assert.match(await page.getByRole("alert").innerText(), /no such column: s.nmae/i);
  await page.getByRole("button", { name: "Line 2, column 3" }).click();
  assert.equal(await editor.evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd)), "s.nmae");

  await page.getByLabel("Time limit").selectOption({ label: "1 s" });
  await run("with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n");
  assert.match(await page.getByRole("alert").innerText(), /time limit of 1 s/);
  await page.getByRole("button", { name: "Run for up to 10 s" }).click();
  await page.getByText("time limit of 10 s").waitFor();
  await run("select count(*) from slice");
  assert.deepEqual(await rowsOf(grid), [["3"]]);
});

test("the schema browser describes our tables and reads a user's", async (t) => {
  const { page, grid, editor } = await openSql(t, fixture("sqlite/shop.db"), fixture("sqlite/shop.db-wal"));
  await page.getByRole("button", { name: "Show shop.\"order\"" }).click();
  assert.deepEqual(await rowsOf(grid), [["1", "2.5"], ["2", "4"], ["3", "–"]]);
  await page.getByRole("button", { name: /^broken It cannot be read: no such table/ }).waitFor();

  await editor.fill("");
  await page.getByLabel("Find a table or column").fill("self_d");
  await page.getByRole("button", { name: /self_dur integer The ns of it that no child covers/ }).click();
  await page.getByLabel("Find a table or column").fill("price");
  await page.getByRole("button", { name: "price(eur) real" }).click();
  assert.equal(await editor.inputValue(), 'self_dur"price(eur)"');
});

test("a row leads to its slice, and a result becomes a chart", async (t) => {
  const { page, grid, run } = await openSql(t, trace(events));
  await run("select name, id as which from slice order by dur");
  await grid.getByRole("gridcell", { name: "paint" }).dblclick();
  await page.getByRole("tab", { name: "Timeline", selected: true }).waitFor();
  await idle(page);
  assert.match(await page.getByRole("tabpanel", { name: "Slice Detail" }).innerText(), /paint[^]*1\.5 ms/);

  await page.getByRole("tab", { name: "SQL" }).click();
  await run("select ts, dur from slice");
  await page.getByRole("tab", { name: "Chart" }).click();
  await page.getByRole("region", { name: "Result" }).getByText("3 points").waitFor();
});

test("the first example's chart has an axis of time, without the count beside its durations", async (t) => {
  const { page, editor } = await openSql(t, trace(events));
  await editor.press("Control+Enter");
  await page.getByRole("tab", { name: "Chart" }).click();
  await page.getByText("2 points").waitFor();
  assert.deepEqual(await page.getByRole("group", { name: "Legend" }).getByRole("button").allInnerTexts(), ["self_ns", "total_ns", "longest_ns"]);
});

test("a chart over ts places each capture where the timeline has it, though they are days apart", async (t) => {
  const capture = (day) => trace([0, 1000 * day].map((us) => span("a", 1.7e15 + day * 86_400e6 + us, 10)), `${day}.json`);
  const { app, page, run } = await openSql(t, capture(1), capture(2));
  await run("select ts, dur from slice");
  await page.getByRole("tab", { name: "Chart" }).click();
  await page.getByText("4 points").waitFor();
  await page.getByRole("img", { name: "Crosshair" }).press("ArrowLeft");
  assert.equal((await app.tooltip()).title, "2 ms");
});

test("a result becomes a track that stays out of the tables, and can be removed", async (t) => {
  const { app, page, run } = await openSql(t, trace(events));
  const counts = () => app.query("select (select count(*) from slice) s, (select count(*) from track) t, count(*) r from run");
  const before = await counts();
  await run("select ts + dur as ts, 250000 as dur, 'after ' || name as name from slice where name = 'paint'");
  await page.getByRole("button", { name: "Add as a track" }).click();
  await page.getByRole("tab", { name: "Timeline", selected: true }).waitFor();
  await idle(page);
  const detail = await page.getByRole("tabpanel", { name: "Slice Detail" }).innerText();
  for (const text of ["after paint", "2.5 ms", "250 µs"]) assert.ok(detail.includes(text), detail);
  assert.deepEqual(await counts(), before);

  await page.getByRole("tab", { name: "SQL" }).click();
  await page.getByRole("button", { name: "Remove the track Query 1" }).click();
  await page.getByRole("button", { name: "Query 1", exact: true }).waitFor({ state: "detached" });
  await run("select 5 as ts, 1 as dur");
  await page.getByRole("button", { name: "Add as a track" }).click();
  await page.getByText("A ts of 5 is outside the trace").waitFor();
  await run("select 1");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("Sources tells what became of each file", async (t) => {
  const text = JSON.stringify({ traceEvents: [span("a", 0, 5), { ph: "X", name: "timeless", pid: 1, tid: 1 }], gpu: "<b>G9</b>" });
  const cut = file("cut.db", "SQLite format 3\0 and no more");
  const { page } = await openSql(t, file("good.json", text), file("notes.txt", "Remember the milk."), cut);
  await page.getByRole("tab", { name: "Sources" }).click();
  const rows = Object.fromEntries((await rowsOf(page.getByRole("grid", { name: "Files" }))).map((row) => [row[0], row]));
  assert.deepEqual(rows["good.json"].slice(2, 5), [`${text.length} B`, "1", "Supplies its run's events"]);
  assert.match(rows["notes.txt"][4], /^Skipped: /);
  assert.match(rows["cut.db"][4], /^Unreadable: the database is cut short/);

  const problems = page.getByRole("list", { name: "Import problems" }).getByRole("listitem");
  assert.equal(await problems.count(), 2);
  await page.getByRole("gridcell", { name: "good.json" }).first().click();
  assert.match(await problems.innerText(), new RegExp(`1 time, first at byte ${text.indexOf('{"ph":"X","name":"timeless"')}\\b`));
  assert.match(await page.getByRole("region", { name: "Run details" }).innerText(), /Slices\s+1\b[^]*gpu\s+<b>G9<\/b>/);
});

test("names with quotes and semicolons stay names in the queries that the page writes", async (t) => {
  const { page, grid } = await openSql(t, fixture("sqlite/markup.db"));
  await page.getByRole("button", { name: /^Show markup\."t'/ }).click();
  assert.deepEqual((await rowsOf(grid)).map(([, value]) => value), ["1", "4", "9"]);
  await page.getByRole("tab", { name: "Curves" }).click();
  await page.getByText("3 points").waitFor();
});

test("a query's track is no run to compare, and comes back when its removal or a close is undone", async (t) => {
  const { app, page, run } = await openSql(t, trace(events));
  const press = (name) => app.load(() => page.getByRole("button", { name, exact: true }).click());
  const chip = page.getByRole("button", { name: "Query 1", exact: true });
  await run("select ts + dur as ts, 250000 as dur, 'after ' || name as name from slice where name = 'paint'");
  await page.getByRole("button", { name: "Add as a track" }).click();
  await page.getByRole("tab", { name: "Timeline", selected: true }).waitFor();
  await app.tab("Compare");
  assert.doesNotMatch(await page.locator(".page:not([hidden])").textContent(), /Query|2 runs/);

  await app.tab("SQL");
  for (const closing of ["Close all", "Remove the track Query 1"]) {
    await press(closing);
    assert.equal(await chip.count(), 0);
    await press("Undo");
    await chip.click();
    await idle(page);
    const detail = await page.getByRole("tabpanel", { name: "Slice Detail" }).innerText();
    for (const text of ["after paint", "2.5 ms", "250 µs"]) assert.ok(detail.includes(text), detail);
    await app.tab("SQL");
  }

  for (const name of ["Remove the track Query 1", "Close all", "Undo"]) await press(name);
  await page.getByRole("tab", { name: "SQL", selected: true }).waitFor();
  assert.equal(await chip.count(), 0);
});

test("a query that does not pause says so when it is stopped, and can be ended at once", async (t) => {
  const { app, page, editor, run, grid } = await openSql(t, trace(events));
  const endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n";
  await page.getByLabel("Time limit").selectOption({ label: "10 min" });
  await editor.fill(endless);
  await editor.press("Control+Enter");
  await page.getByRole("button", { name: "Stop", exact: true }).click();
  await page.getByText("It may go on until its time limit of 10 min").waitFor();
  await app.load(() => page.getByRole("button", { name: "Stop at once" }).click());
  assert.equal(await editor.inputValue(), endless);
  await run("select count(*) from slice");
  assert.deepEqual(await rowsOf(grid), [["3"]]);
});

test("each recording's rows get a track that moves with it, also in a saved page", async (t) => {
  const { app, page, run } = await openSql(t, trace([span("a", 1000, 900)], "a.json"), trace([span("b", 1200, 100)], "b.json"));
  const shiftB = async (app, by) => {
    const timeline = new Timeline(app);
    await app.tab("Timeline");
    const clocks = await timeline.panel("Clocks");
    assert.equal(await clocks.getByRole("textbox").count(), 2);
    await clocks.getByLabel("b.json").fill(by);
    await timeline.press("Enter", "Escape");
    await app.tab("SQL");
  };
  const startOf = async (app, query) => {
    await app.page.getByRole("button", { name: query, exact: true }).click();
    await idle(app.page);
    return /Start\s+(.*)/.exec(await app.page.getByRole("tabpanel", { name: "Slice Detail" }).innerText())[1];
  };
  const add = async (sql) => {
    await run(sql);
    await page.getByRole("button", { name: "Add as a track" }).click();
    await idle(page);
  };
  await add("select ts, dur, run_id from slice where name = 'b'");
  await shiftB(app, "3 ms");
  assert.equal(await startOf(app, "Query 1"), "3.2 ms");

  await app.tab("SQL");
  await add("select ts, dur from slice where name = 'b'");
  await page.getByText("may be of a.json or of b.json").waitFor();
  await add("select id, ts, dur from slice");
  const headings = async () => (await new Timeline(app).titles()).filter((title) => title.includes(" of "));
  assert.deepEqual(await headings(), ["Query 1 of b.json", "Query 2 of a.json", "Query 2 of b.json"]);
  await app.tab("SQL");
  await app.load(() => page.getByRole("button", { name: "Remove the track Query 2" }).click());
  await app.tab("Timeline");
  assert.deepEqual(await headings(), ["Query 1 of b.json"]);

  const saved = await reopen(t, await savePage(t, app));
  await shiftB(saved, "1 ms");
  assert.equal(await startOf(saved, "Query 1"), "1.2 ms");
});
