// A saved page holds what its sender chose and no more, and a crop gives the figures that the sender saw.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { allNotes, exportItem, filesIn, notes, reopen, savePage, savedText, temporaryFolder } from "./exports.mjs";
import { file, fixture, openPage, trace } from "./harness.mjs";
import { EVENTS, Timeline, eventually, openTimeline, span, thread } from "./timeline.mjs";

const front = (app) => app.page.locator(".page:not([hidden])");

/** Selects a part of the recording on the activity strip, by shares of its length. */
async function brush(app, from, to) {
  await app.settled();
  const { x, y, width, height } = await app.page.locator(".activity-strip canvas").boundingBox();
  await app.page.mouse.move(x + width * from, y + height / 2);
  await app.page.mouse.down();
  await app.page.mouse.move(x + width * to, y + height / 2, { steps: 3 });
  await app.page.mouse.up();
}

async function textsOf(app, tabs) {
  const texts = [];
  for (const path of tabs) {
    for (const tab of path) await app.tab(tab);
    await app.settled();
    // The bar offers the threads, modules and inlined functions of the whole file, whatever is selected.
    const [bar = ""] = await front(app).getByRole("group", { name: "Profile" }).allInnerTexts();
    texts.push((await front(app).innerText()).replace(bar, "").split("\n").filter(Boolean));
  }
  return texts;
}

test("the other files of a folder stay out, and a database that goes in has no deleted rows", async (t) => {
  const folder = temporaryFolder(t);
  writeFileSync(join(folder, "trace.json"), JSON.stringify(EVENTS));
  writeFileSync(join(folder, "salaries.csv"), "name,pay\nchief,900\nclerk,30\n");
  const script = `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("pragma secure_delete = 0; create table t(n, text); insert into t values (1, 'kept row'), (2, 'deleted row'), (3, 'x'); delete from t where n = 2")`;
  execFileSync("python3", ["-c", script, join(folder, "app.db")]);
  assert.ok(readFileSync(join(folder, "app.db")).includes("deleted row"));
  const app = await openPage(t);
  await app.open(folder);
  assert.doesNotMatch(savedText(await savePage(t, app)), /salaries|chief|app\.db|kept row/);

  const path = await savePage(t, app, "app.db");
  assert.doesNotMatch(savedText(path), /deleted row|chief/);
  assert.deepEqual(await (await reopen(t, path)).query("select n, text from app.t"), [{ n: 1, text: "kept row" }, { n: 3, text: "x" }]);
});

test("embedded source, command lines and hidden tracks go in only when ticked", async (t) => {
  const file_info = { files: { "/srv/job.py": ["TOKEN = 'in the source'\n", 1] }, functions: {} };
  const metadata = { "command-line": "job --password=in-the-command" };
  const app = await openPage(t);
  await app.open(file("viz.json", JSON.stringify({ traceEvents: EVENTS, file_info, metadata, os: "Plan 9" })));
  await new Timeline(app).choose("io 2", "Hide");
  const secrets = (path) => ["in the source", "in-the-command", "Read ahead"].map((secret) => savedText(path).includes(secret));

  const usual = await savePage(t, app);
  assert.deepEqual(secrets(usual), [false, false, false]);
  const saved = await reopen(t, usual);
  assert.deepEqual(await saved.query("select name from metadata"), [{ name: "os" }]);
  assert.deepEqual((await saved.query("select name from slice order by ts")).map((row) => row.name), ["request", "parse", "lex", "paint", "render"]);
  assert.deepEqual(secrets(await savePage(t, app, "Source code that a trace embeds")), [true, false, false]);
  const all = await savePage(t, app, "Source code that a trace embeds", "Command lines", "Hidden tracks");
  assert.deepEqual([secrets(all), Object.keys(filesIn(all))], [[true, true, true], ["viz.json"]]);
});

test("every recording, note and query can be unticked", async (t) => {
  const app = await openPage(t);
  await app.open(trace([span("ours", 1, 0, 10)], "ours.json"));
  await notes(app, "a private thought");
  await app.open(trace([span("theirs", 1, 0, 10)], "customer.json"));
  await notes(app, "both are slow");
  await app.tab("SQL");
  await app.page.getByLabel("Query", { exact: true }).fill("select 'a private query'");
  await (await exportItem(app, "Save as HTML")).click();
  const dialog = app.page.getByRole("dialog", { name: "Save as HTML" });
  for (const name of ["customer.json", "Note on ours.json", "SQL"]) await dialog.getByRole("checkbox", { name, exact: true }).uncheck();
  const [download] = await Promise.all([app.page.waitForEvent("download"), dialog.getByRole("button", { name: "Save", exact: true }).click()]);
  const text = savedText(await download.path());
  assert.match(text, /ours/);
  assert.doesNotMatch(text, /customer|theirs|private|both are slow/);
});

test("a crop on the ruler holds no hidden track, no arguments of a later end and no search", async (t) => {
  const late = [
    { ph: "B", name: "session", pid: 1, tid: 7, ts: 0, args: { user: "at the start" } },
    { ph: "E", pid: 1, tid: 7, ts: 990, args: { result: "far after" } },
    { ph: "B", name: "call", pid: 1, tid: 7, ts: 10 },
    { ph: "E", pid: 1, tid: 7, ts: 980, args: { reply: "also after" } },
    thread(8, "only later"),
    span("afterwards", 8, 900, 50),
  ];
  const timeline = await openTimeline(t, [...EVENTS, ...late]);
  await timeline.choose("io 2", "Hide");
  await timeline.choose("only later", "Pin to top");
  await timeline.page.getByRole("searchbox").first().fill("a searched secret");
  await timeline.drag([90, null], [410, null]);
  const text = savedText(await savePage(t, timeline.app, "Crop to the selection"));
  assert.match(text, /at the start/);
  assert.doesNotMatch(text, /far after|also after|searched secret|disk|only later|afterwards/);
});

test("a crop of a profile has the sender's figures, units and functions", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/slow.perf.data.gz"), fixture("hotspots/bin/render-slow"));
  await app.tab("Hotspots");
  await brush(app, 0.05, 0.3);
  const tabs = [["Hotspots", "Summary"], ["Bottom-up"], ["Top-down"], ["Flame graph"]];
  const before = await textsOf(app, tabs);
  assert.match(before[0].join(" "), /Poor \d/);
  const saved = await reopen(t, await savePage(t, app, "Crop to the selection"));
  assert.deepEqual(await textsOf(saved, tabs), before);
});

test("a crop of a scheduler trace has the sender's threads and CPUs", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: Scheduling" }).click());
  await brush(app, 0.33, 0.45);
  const tables = async (app) => {
    const rows = [];
    for (const name of ["Threads", "CPUs"]) {
      await app.tab(name);
      rows.push((await app.gridRows(name)).slice(0, 8));
    }
    return rows;
  };
  const before = await tables(app);
  assert.equal(before[1].length, 4);
  assert.deepEqual(await tables(await reopen(t, await savePage(t, app, "Crop to the selection"))), before);
});

test("a query stays out with a recording that does, and a run outside the crop can go in whole", async (t) => {
  const app = await openPage(t);
  await app.open(trace([span("early", 1, 0, 1000)], "long.json"), trace([span("brief", 1, 0, 100)], "short.json"));
  await app.tab("SQL");
  await app.page.getByLabel("Query", { exact: true }).fill("select 'about short'");
  await app.tab("Timeline");
  await brush(app, 0.5, 0.9);
  const cropped = await savePage(t, app, "Crop to the selection");
  assert.deepEqual([savedText(cropped).includes("brief"), savedText(cropped).includes("about short")], [false, false]);
  const both = await reopen(t, await savePage(t, app, "Crop to the selection", "short.json"));
  assert.deepEqual(await both.query("select dur from slice where name = 'brief'"), [{ dur: 100_000 }]);
  assert.deepEqual(await both.query("select kind, count from import_problem"), [{ kind: "cut_by_crop", count: 1 }]);
});

test("a recording and its saved page are one run, whose notes stay apart", async (t) => {
  const recording = fixture("hotspots/slow.perf.data.gz");
  const sender = await openPage(t);
  await sender.open(recording);
  await notes(sender, "The sender's.");
  const path = await savePage(t, sender);
  const reader = await openPage(t);
  await reader.open(recording);
  await notes(reader, "Mine.");
  await reader.open(path);
  assert.deepEqual(await reader.query("select count(*) as n from run"), [{ n: 1 }]);
  assert.deepEqual(await allNotes(reader), ["Mine.\n\nThe sender's."]);
  for (const [alone, note] of [[recording, "Mine."], [path, "The sender's."]]) {
    await reader.load(() => reader.page.getByRole("button", { name: "Close all" }).click());
    await reader.open(alone);
    assert.deepEqual(await allNotes(reader), [note]);
  }
  await reader.page.waitForURL(/view=/);
  await reader.reload();
  await reader.page.getByRole("listitem").getByText(basename(path)).waitFor();
});

test("a crop keeps its baseline", async (t) => {
  const timeline = await openTimeline(t);
  const { app, page } = timeline;
  await timeline.drag([90, null], [410, null]);
  await app.tab("Compare");
  await app.load(() =>
    page.evaluate((text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "before.json"));
      dispatchEvent(new DragEvent("drop", { dataTransfer, clientX: 1 }));
    }, JSON.stringify([span("vanished", 1, 0, 50)])),
  );
  const saved = await reopen(t, await savePage(t, app, "Crop to the selection"));
  await eventually(async () => (await saved.gridRows("Changes")).some(([name]) => name === "vanished"), true);
});
