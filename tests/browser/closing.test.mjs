// Closing one run or one file, the titles of namesakes, and a database whose log may be missing.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { markers, savePage, temporaryFolder } from "./exports.mjs";
import { fixture, openPage, trace } from "./harness.mjs";
import { EVENTS, Timeline, eventually, openTimeline, span, thread, viewIn } from "./timeline.mjs";

const column = async (app, sql) => (await app.query(sql)).map((row) => Object.values(row)[0]);
const runs = (app) => column(app, "SELECT name FROM run ORDER BY id");
const other = (name, ts = 0) => trace([thread(7, name), span(name, 7, ts, 1000 - ts)], `${name}.json`);

async function closeFile(app, name) {
  await app.page.locator("button.sources").click();
  const row = app.page.getByRole("grid", { name: "Files" }).getByRole("row").filter({ has: app.page.getByText(name, { exact: true }) });
  return app.load(() => row.first().getByText("Close", { exact: true }).click());
}

async function visitEveryTab(app) {
  for (const tab of await app.page.getByRole("banner").getByRole("tab").all()) {
    await tab.click();
    await app.settled();
    assert.deepEqual(await app.page.getByRole("alert").allInnerTexts(), [], await tab.innerText());
  }
}

test("a run closes from its header, and the zoom, pins, markers and ids of the others stay", async (t) => {
  const timeline = await openTimeline(t);
  const { app } = timeline;
  await app.open(other("second"), other("third", 400));
  await timeline.click(250, "main 1", 1);
  await timeline.press("k", "f");
  await timeline.choose("io 2", "Pin to top");
  const look = async () => [
    await timeline.visibleSpan(),
    await timeline.selected(),
    await markers(timeline),
    await app.page.locator(".track-section.pinned .name").allTextContents(),
    await app.query("SELECT id, track_id, run_id FROM slice WHERE name != 'second'"),
  ];
  const before = await look();
  assert.deepEqual([before[0], before[3]], ["220 µs", ["io 2"]]);

  await timeline.header("second.json").click({ button: "right", position: { x: 80, y: 10 } });
  await app.screenshot("close-run-menu");
  await app.load(() => app.page.getByRole("menuitem", { name: "Close this run" }).click());
  assert.deepEqual(await runs(app), ["trace.json", "third.json"]);
  assert.deepEqual(await look(), before);
});

test("what was selected in a closed run is let go, and closing the last file empties the page", async (t) => {
  const timeline = await openTimeline(t);
  const { app } = timeline;
  await app.open(other("second", 400));
  await timeline.click(250, "main 1", 1);
  await timeline.choose([250, "main 1", 1], "Duration chart by block");
  await visitEveryTab(app);
  assert.equal(await closeFile(app, "trace.json"), "ready");
  await visitEveryTab(app);
  assert.deepEqual(await column(app, "SELECT name FROM slice"), ["second"]);
  assert.equal(await closeFile(app, "second.json"), "empty");
});

test("namesakes have their folders, and Sources closes a binary, an encoding and a run", async (t) => {
  const folder = join(temporaryFolder(t), "work");
  const files = {
    "before/perf.data": "slow.perf.data.gz",
    "before/app": "bin/render-slow",
    "after/perf.data": "fixed.perf.data.gz",
    "after/perf.txt": "fixed.perf-script.txt.gz",
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    copyFileSync(fixture(`hotspots/${content}`), join(folder, name));
  }
  const app = await openPage(t);
  await app.open(folder);
  assert.deepEqual(await runs(app), ["after/perf.data", "before/perf.data"]);
  await visitEveryTab(app);
  const named = () => column(app, "SELECT run_id FROM function_stats WHERE name = 'hit_sphere' ORDER BY 1");
  assert.deepEqual(await named(), [0, 1]);
  await app.page.locator("button.sources").click();
  await app.settled();
  await app.screenshot("sources-with-namesakes");

  await closeFile(app, "app");
  assert.deepEqual(await named(), [0]);
  await closeFile(app, "perf.data");
  assert.deepEqual(await runs(app), ["perf.txt", "perf.data"]);
  await visitEveryTab(app);
  await app.page.locator("button.sources").click();
  await app.page.getByRole("combobox", { name: "Run" }).selectOption({ label: "perf.txt" });
  await app.load(() => app.page.getByRole("button", { name: "Close run" }).click());
  assert.deepEqual(await column(app, "SELECT name FROM source"), ["work/before/perf.data"]);
  await visitEveryTab(app);
});

test("an area on drawn stacks stays selected when a richer encoding arrives", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/slow.perf-script-full.txt.gz"));
  await app.page.getByRole("tab", { name: "Timeline" }).click();
  await app.settled();
  const header = await app.page.locator(".track-header", { hasText: "render-slow 145" }).last().boundingBox();
  await app.page.mouse.move(500, header.y + 8);
  await app.page.mouse.down();
  await app.page.mouse.move(900, header.y + 12, { steps: 4 });
  await app.page.mouse.up();
  const selected = () => viewIn(app.page)?.selected_tracks?.map(({ run, track }) => [run, track]);
  const expected = async () => [[(await column(app, "SELECT key FROM run"))[0], "render-slow 145 · stacks"]];
  await eventually(selected, await expected());

  await app.open(fixture("hotspots/slow.perf.data.gz"));
  await eventually(selected, await expected());
});

test("neither a crash nor a saved page brings back what was closed", async (t) => {
  const initScript = () => {
    window.Worker = class extends Worker {
      constructor(url) {
        super(url);
        window.lastWorker = this;
      }
    };
  };
  const { app, page } = new Timeline(await openPage(t, { initScript }));
  await app.open(trace(EVENTS), other("second"), other("third"));
  await closeFile(app, "second.json");
  await app.load(() => page.getByRole("button", { name: "Close run" }).click());
  await app.open(other("fourth"));
  assert.deepEqual(await runs(app), ["trace.json", "fourth.json"]);

  const kill = () => page.evaluate(() => window.lastWorker.dispatchEvent(new ErrorEvent("error", { message: "out of memory" })));
  assert.equal(await app.load(kill), "ready");
  assert.deepEqual(await runs(app), ["trace.json", "fourth.json"]);
  const saved = await openPage(t, { url: pathToFileURL(await savePage(t, app)).href, state: "ready" });
  assert.deepEqual(await column(saved, "SELECT name FROM source ORDER BY 1"), ["fourth.json", "trace.json"]);
});

test("a database in WAL mode says that its log may be missing, until that is added", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("cases/tables/sqlite-wal/live.db"));
  await app.page.getByText("with the same name and -wal at the end").waitFor();
  await app.screenshot("log-may-be-missing");
  await app.open(fixture("cases/tables/sqlite-wal/live.db-wal"));
  assert.deepEqual(await app.query("SELECT count(*) AS n, (SELECT count(*) FROM import_problem) AS problems FROM live.t"), [{ n: 1000, problems: 0 }]);
});
