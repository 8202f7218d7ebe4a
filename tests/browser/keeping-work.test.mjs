// Markers, notes, shifts and the view stay what they were, and stay with their own recording.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { allNotes, exportItem, markers, notes, reopen, savePage, savedText } from "./exports.mjs";
import { file, fixture, openPage, trace } from "./harness.mjs";
import { Timeline, eventually, openTimeline, span, thread } from "./timeline.mjs";

const A = trace([thread(1, "alpha"), span("whole", 1, 0, 1000), span("first", 1, 100, 100)], "a.json");
const B = trace([thread(2, "beta"), span("whole", 2, 0, 1000), span("second", 2, 600, 100)], "b.json");
const names = async (timeline) => (await markers(timeline)).map(([name]) => name);
const awaitedFiles = (app) => app.page.getByRole("region", { name: "Awaited files" }).getByRole("listitem").allInnerTexts();
const addressHas = (app, text) => eventually(() => decodeURIComponent(app.page.url()).includes(text), true);

async function open(t, ...files) {
  const app = await openPage(t);
  await app.open(...files);
  return new Timeline(app);
}

async function reloadAndOpen({ app }, ...files) {
  await app.reload();
  await app.open(...files);
}

async function shift(timeline, run, by) {
  await (await timeline.panel("Clocks")).getByLabel(run).fill(by);
  await timeline.press("Enter", "Escape");
}

async function runSql(app, sql) {
  await app.tab("SQL");
  await app.page.getByLabel("Query", { exact: true }).fill(sql);
  await app.page.getByRole("button", { name: "Run", exact: true }).click();
  await app.settled();
}

test("two tabs see each other's markers, notes and queries, and lose none", async (t) => {
  const first = await open(t, A);
  const second = new Timeline(await first.app.newTab());
  await second.app.open(A);
  await first.page.bringToFront();
  await notes(first.app, "from the first tab");
  await first.click(150, null);
  await second.page.bringToFront();
  await eventually(() => names(second), ["Marker 1"]);
  await second.click(700, null);
  assert.equal(await notes(second.app), "from the first tab");

  await Promise.all([first, second].map(({ app }) => app.tab("SQL")));
  await runSql(second.app, "select 'second'");
  await first.page.bringToFront();
  await eventually(() => first.page.evaluate(() => Object.values(localStorage).join().includes("'second'")), true);
  await runSql(first.app, "select 'first'");
  await reloadAndOpen(first, A);
  await first.app.tab("SQL");
  await first.app.tab("History");
  assert.deepEqual(await first.page.getByRole("tabpanel", { name: "History" }).locator("code").allInnerTexts(), ["select 'first'", "select 'second'"]);
  await first.app.tab("Timeline");
  assert.deepEqual([await names(first), await notes(first.app)], [["Marker 1", "Marker 2"], "from the first tab"]);
});

test("a note that two tabs edit before either hears of the other keeps both texts", async (t) => {
  const deaf = () => addEventListener("storage", (event) => event.stopImmediatePropagation(), true);
  const app = await openPage(t, { initScript: deaf });
  await app.open(A);
  await notes(app, "start");
  const other = await app.newTab();
  await other.open(A);
  await notes(other, "start, then left");
  await app.page.bringToFront();
  await notes(app, "start, then right");
  await reloadAndOpen({ app }, A);
  assert.deepEqual((await notes(app)).split("\n\n").sort(), ["start, then left", "start, then right"]);
});

test("a marker moves with its run, and is where it was after any number of reloads", async (t) => {
  const timeline = await open(t, A, B);
  await timeline.click(650, "beta", 1);
  await timeline.press("k");
  await shift(timeline, "b.json", "250 µs");
  const marked = [["Marker 1", "850 µs", "100 µs"]];
  assert.deepEqual(await markers(timeline), marked);
  for (const note of ["one", "two"]) {
    await addressHas(timeline.app, '"moved_by":"250000"');
    await reloadAndOpen(timeline, B, A);
    assert.deepEqual(await markers(timeline), marked);
    await notes(timeline.app, note);
  }
  const alone = async (only) => {
    const tab = new Timeline(await timeline.app.newTab());
    await tab.app.open(only);
    return markers(tab);
  };
  assert.deepEqual([await alone(A), await alone(B)], [[], [["Marker 1", "600 µs", "100 µs"]]]);
});

test("a note stays with the recordings that it was written on, and is stored once", async (t) => {
  const timeline = await open(t, A);
  const { app } = timeline;
  await notes(app, "about customer A");
  await reloadAndOpen(timeline, B);
  await notes(app, "about customer B");
  await app.open(A);
  await timeline.click(500, null);
  await notes(app, "about both");
  assert.deepEqual(await allNotes(app), ["about both", "about customer A", "about customer B"]);
  const stored = await app.page.evaluate(() => Object.values(localStorage).join());
  assert.deepEqual(stored.match(/about \w+/g).sort(), ["about both", "about customer", "about customer"]);

  await app.page.goto(app.page.url().split("#")[0]);
  await reloadAndOpen(timeline, A);
  assert.deepEqual([await allNotes(app), await markers(timeline)], [["about customer A"], []]);
  assert.doesNotMatch(savedText(await savePage(t, app)), /customer B|about both/);
});

test("notes follow content: a gzipped copy has them, and a file that differs in one byte does not", async (t) => {
  const padded = (letter) => JSON.stringify([span("a", 1, 0, 5, { args: { text: "x".repeat(300_000) + letter + "x".repeat(9_000_000) } })]);
  const timeline = await open(t, file("one.json", padded("p")));
  await notes(timeline.app, "mine");
  await reloadAndOpen(timeline, file("one.json", padded("q")));
  assert.equal(await notes(timeline.app), "");
  await reloadAndOpen(timeline, file("copy.gz", gzipSync(padded("p"))));
  assert.equal(await notes(timeline.app), "mine");
});

test("a note on perf script's text is there when its perf.data is opened, with it or alone", async (t) => {
  const [text, data] = [fixture("hotspots/slow.perf-script-full.txt.gz"), fixture("hotspots/slow.perf.data.gz")];
  const timeline = await open(t, text);
  await notes(timeline.app, "one recording");
  await timeline.app.open(data);
  assert.deepEqual(await allNotes(timeline.app), ["one recording"]);
  await reloadAndOpen(timeline, data);
  assert.deepEqual(await allNotes(timeline.app), ["one recording"]);
});

test("namesakes keep their sides of a comparison and their shifts, in a saved page and in either order", async (t) => {
  const [slow, fast] = [400, 100].map((dur) => trace([thread(1, `takes ${dur}`), span("work", 1, 0, dur)]));
  const timeline = await open(t, slow);
  const { app, page } = timeline;
  await app.open(fast);
  await (await timeline.panel("Clocks")).getByRole("textbox").last().fill("50 µs");
  await timeline.press("Enter", "Escape");
  await app.tab("Compare");
  const row = async (app) => (await app.gridRows("Changes"))[0].slice(0, 3);
  await eventually(() => row(app), ["work", "400 µs", "100 µs"]);
  await page.getByRole("button", { name: "Swap before and after" }).click();
  await eventually(() => row(app), ["work", "100 µs", "400 µs"]);
  const saved = await reopen(t, await savePage(t, app));
  await eventually(() => row(saved), ["work", "100 µs", "400 µs"]);

  await page.getByRole("button", { name: "Swap before and after" }).click();
  await eventually(() => row(app), ["work", "400 µs", "100 µs"]);
  await page.waitForTimeout(500);
  await reloadAndOpen(timeline, fast);
  await app.open(slow);
  await eventually(() => row(app), ["work", "400 µs", "100 µs"]);
  await app.tab("Timeline");
  const shifts = await (await timeline.panel("Clocks")).getByRole("textbox").evaluateAll((fields) => fields.map((field) => field.value));
  assert.deepEqual(shifts, ["0 ns", "50 µs"]);
});

test("a folder with before and after is compared in that order", async (t) => {
  const app = await openPage(t);
  const lasting = (dur) => JSON.stringify([span("work", 1, 0, dur)]);
  await app.open(file("after.json", lasting(100)), file("before.json", lasting(400)));
  await app.tab("Compare");
  await eventually(async () => (await app.gridRows("Changes"))[0].slice(0, 3), ["work", "400 µs", "100 µs"]);
});

test("a saved Hotspots view keeps its target, grouping, shape and line", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: CPU hotspots" }).click());
  const front = (app) => app.page.locator(".page:not([hidden])");
  const looks = async (app) => {
    const texts = [];
    for (const tab of ["Summary", "Bottom-up", "Top-down", "Source"]) {
      await app.tab(tab);
      await app.settled();
      texts.push(await front(app).innerText());
    }
    return [...texts, await front(app).locator("[aria-selected=true]").allInnerTexts()];
  };
  await app.tab("Hotspots");
  await app.page.getByLabel("Target CPUs").fill("2");
  await app.page.keyboard.press("Enter");
  await app.tab("Bottom-up");
  await app.page.getByLabel("Grouping").selectOption({ label: "Module / Function / Call stack" });
  await app.tab("Top-down");
  await front(app).getByRole("button", { name: "By thread" }).click();
  await app.tab("Summary");
  await front(app).getByRole("button", { name: "hit_sphere" }).click();
  await front(app).getByRole("button", { name: "Next hot spot" }).click();
  const before = await looks(app);
  assert.deepEqual(await looks(await reopen(t, await savePage(t, app, "Binaries", "Source files"))), before);
});

test("after a reload the page names the files that it waits for, and takes them one by one in any order", async (t) => {
  const timeline = await open(t, A, B);
  const { app, page } = timeline;
  await app.tab("Compare");
  await app.load(async () => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), pickBaseline(page)]);
    await chooser.setFiles(trace([span("vanished", 1, 0, 50)], "old.json"));
  });
  await app.tab("Timeline");
  await timeline.choose("alpha", "Pin to top");
  await timeline.click(150, "alpha", 1);
  await timeline.press("f");
  const look = async () => [(await timeline.titles())[0], await timeline.visibleSpan(), await timeline.selected()];
  const before = await look();
  await addressHas(app, '"start":"95000"');

  await app.reload();
  assert.deepEqual(await awaitedFiles(app), ["a.json", "b.json", "old.json (baseline)"]);
  await app.tryOpen(trace([span("vanished", 1, 0, 50)], "old.json"));
  await app.open(B);
  await eventually(() => awaitedFiles(app), ["a.json"]);
  await app.open(A);
  assert.deepEqual([await look(), await awaitedFiles(app)], [before, []]);
  await app.tab("Compare");
  await page.getByRole("gridcell", { name: "vanished" }).waitFor();
});

async function pickBaseline(page) {
  await page.getByRole("button", { name: "Open baseline" }).click();
  await page.getByRole("menuitem", { name: /files/i }).click();
}

test("a view of hundreds of hidden tracks survives a reload and a link", async (t) => {
  const events = Array.from({ length: 900 }, (_, tid) => [thread(tid, `worker ${tid}`), span("job", tid, 0, 1000)]).flat();
  const timeline = await openTimeline(t, events, { permissions: ["clipboard-read", "clipboard-write"] });
  const { app, page } = timeline;
  const short = page.url().length;
  await timeline.choose("worker 3 ", "Show only this");
  const titles = await timeline.titles();
  await eventually(() => page.url().length > short + 2000, true);
  await (await exportItem(app, "Copy link")).click();
  const url = await page.evaluate(() => navigator.clipboard.readText());
  await reloadAndOpen(timeline, trace(events));
  assert.deepEqual(await timeline.titles(), titles);
  const linked = await openPage(t, { url });
  await linked.open(trace(events));
  assert.deepEqual(await new Timeline(linked).titles(), titles);
});

test("deleting markers and closing files can be undone, and adding a file keeps the zoom", async (t) => {
  const timeline = await open(t, A);
  const { app, page } = timeline;
  const undo = () => page.getByRole("status").getByRole("button", { name: "Undo" }).click();
  await timeline.click(150, "alpha", 1);
  await timeline.press("k", "f");
  await app.open(B);
  assert.equal(await timeline.visibleSpan(), "110 µs");
  await shift(timeline, "b.json", "20 µs");
  await timeline.choose("alpha", "Pin to top");
  const shiftOfB = async () => {
    const value = await (await timeline.panel("Clocks")).getByLabel("b.json").inputValue();
    await timeline.press("Escape");
    return value;
  };
  const look = async () => [await timeline.titles(), await timeline.visibleSpan(), await markers(timeline), await shiftOfB()];
  const before = await look();

  await (await timeline.panel("Markers")).getByRole("button", { name: "Delete all" }).click();
  await timeline.press("Escape");
  assert.deepEqual(await markers(timeline), []);
  await undo();
  assert.deepEqual(await look(), before);
  await app.load(() => timeline.button("Close all").click());
  await app.load(undo);
  assert.deepEqual(await look(), before);
  await app.load(() => timeline.choose("b.json", /^Close/));
  assert.ok(!(await timeline.titles()).includes("beta 2"));
  await app.load(undo);
  assert.deepEqual(await look(), before);
});

test("a link and the storage that version 0.1.0 wrote open whole, and what is deleted then stays deleted", async (t) => {
  const { hash, storage, files } = JSON.parse(readFileSync(fixture("saved/version-1.json"), "utf8"));
  const both = Object.entries(files).map(([name, text]) => file(name, text));
  const linked = await openPage(t);
  await linked.page.goto(linked.page.url() + hash);
  await reloadAndOpen({ app: linked }, ...both);
  const timeline = new Timeline(linked);
  const marked = [["slow parse", "100 µs", "200 µs"]];
  assert.deepEqual([(await timeline.titles())[0], await markers(timeline), await allNotes(linked)], ["io 2", marked, ["Parsing is slow."]]);
  await linked.tab("Compare");
  await eventually(async () => (await linked.gridRows("Changes")).find(([name]) => name === "parse")?.slice(1, 3), ["50 µs", "150 µs"]);

  const app = await openPage(t);
  await app.page.evaluate((storage) => Object.entries(storage).forEach(([key, value]) => localStorage.setItem(key, value)), storage);
  const stored = new Timeline(app);
  await app.open(...both);
  assert.deepEqual([await markers(stored), await allNotes(app)], [marked, ["Parsing is slow."]]);
  await (await stored.panel("Markers")).getByRole("button", { name: "Delete all" }).click();
  await reloadAndOpen(stored, ...both);
  assert.deepEqual([await markers(stored), await allNotes(app)], [[], ["Parsing is slow."]]);
});
