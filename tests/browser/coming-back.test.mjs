// The view in the address, markers and notes in storage, and all of them after a crash.
import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { exportItem, markers, notes, temporaryFolder } from "./exports.mjs";
import { openPage, root, trace } from "./harness.mjs";
import { hostFolder } from "./static-host.mjs";
import { EVENTS, Timeline, eventually, openTimeline, span, viewIn } from "./timeline.mjs";

const tab = (page) => page.getByRole("banner").getByRole("tab", { selected: true }).innerText();
const MARKED = [["Marker 1", "100 µs", "200 µs"]];

async function markAndNote(timeline) {
  await timeline.click(250, "main 1", 1);
  await timeline.press("k", "f");
  await notes(timeline.app, "a secret");
}

test("markers and notes come back with the same content, and never with the same name alone", async (t) => {
  const timeline = await openTimeline(t);
  const { app, page } = timeline;
  await markAndNote(timeline);
  await eventually(() => viewIn(page).zoom.start, "90000");
  assert.doesNotMatch(page.url(), /secret|Marker/);
  const reopen = async (file) => {
    await page.reload();
    await page.waitForSelector("html[data-state=empty]");
    await app.open(file);
    return [await markers(timeline), await notes(app), await timeline.visibleSpan()];
  };
  assert.deepEqual(await reopen(trace(EVENTS, "renamed.json")), [MARKED, "a secret", "220 µs"]);
  assert.deepEqual(await reopen(trace(JSON.parse(JSON.stringify(EVENTS).replace("lex", "hex")))), [[], "", "1.01 ms"]);
});

test("Back goes to the last tab and zoom, keeps markers, and is not flooded by panning", async (t) => {
  const timeline = await openTimeline(t);
  const { page } = timeline;
  await markAndNote(timeline);
  const entries = await page.evaluate(() => history.length);
  for (let step = 0; step < 4; step++) {
    const before = page.url();
    await page.mouse.move(...(await timeline.point(500, "main 1")));
    await page.mouse.wheel(60, 0);
    await eventually(() => page.url() === before, false);
  }
  assert.equal(await page.evaluate(() => history.length), entries);
  await page.getByRole("tab", { name: "SQL" }).click();
  await eventually(() => viewIn(page).tab, "SQL");

  await page.goBack();
  await eventually(async () => [await tab(page), await timeline.selected()], ["Timeline", "parse at 100 µs"]);
  await page.evaluate((steps) => history.go(steps), 2 - entries);
  await eventually(async () => [await timeline.visibleSpan(), await timeline.selected()], ["1.01 ms", ""]);
  assert.deepEqual(await markers(timeline), MARKED);
  await page.goForward();
  await eventually(() => timeline.selected(), "parse at 100 µs");
});

test("a hosted page links to a place in a trace on its own origin, and on no other", async (t) => {
  const folder = temporaryFolder(t);
  symlinkSync(join(root, "pkg/site"), join(folder, "site"));
  writeFileSync(join(folder, "run.json"), JSON.stringify(EVENTS));
  const [host, other] = [await hostFolder(folder), await hostFolder(folder)];
  t.after(() => [host, other].forEach(({ close }) => close()));

  const permissions = ["clipboard-read", "clipboard-write"];
  const app = await openPage(t, { url: `${host.origin}/site/#trace=../run.json`, state: "ready", permissions });
  await markAndNote(new Timeline(app));
  await (await exportItem(app, "Copy link")).click();
  const url = await app.page.evaluate(() => navigator.clipboard.readText());
  const linked = new Timeline(await openPage(t, { url, state: "ready" }));
  assert.deepEqual([await linked.visibleSpan(), await linked.selected(), await markers(linked)], ["220 µs", "parse at 100 µs", MARKED]);

  const refused = await openPage(t, { url: `${host.origin}/site/#trace=${other.origin}/run.json`, state: "error" });
  assert.match(await refused.page.getByRole("alert").innerText(), /only name a file on the site/);
  assert.deepEqual(other.requests, []);
  // The hosts close first, which would fail whatever a page is still fetching.
  for (const { page } of [app, linked, refused]) await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
});

test("a view that makes no sense harms nothing", async (t) => {
  const timeline = await openTimeline(t);
  const go = (view) => timeline.page.evaluate((hash) => (location.hash = hash), `view=${encodeURIComponent(JSON.stringify(view))}`);
  const far = { start: "9223372036854775807", end: "-9223372036854775808" };
  const tracks = { pinned: [{ track: "none" }], combined: [{}] };
  await go({ version: 1, tab: "<b>", zoom: far, selection: far, markers: [{ time: far }], tracks, slice: {}, scroll: 4e9, notes: "done" });
  await eventually(() => notes(timeline.app), "done");
  await go({ version: 1, markers: 7 });
  await timeline.page.getByRole("alert").getByText("it is damaged").waitFor();
  await go({ version: 3 });
  await timeline.page.getByRole("alert").getByText("later Tracedrop").waitFor();
  assert.equal(await tab(timeline.page), "Timeline");
});

test("when the worker dies, what was open comes back: by itself once, and then at a click", async (t) => {
  const initScript = () => {
    // Storage must not be what keeps them.
    Object.defineProperty(window, "localStorage", { get: () => null });
    window.Worker = class extends Worker {
      constructor(url) {
        super(url);
        window.lastWorker = this;
      }
    };
  };
  const timeline = await openTimeline(t, EVENTS, { initScript });
  const { app, page } = timeline;
  await app.open(trace([span("added", 7, 0, 1000)], "second.json"));
  await markAndNote(timeline);
  const kill = () => page.evaluate(() => window.lastWorker.dispatchEvent(new ErrorEvent("error", { message: "out of memory" })));
  const look = async () => [await app.query("SELECT count(*) AS n FROM slice"), await timeline.visibleSpan(), await markers(timeline), await notes(app)];
  const expected = [[{ n: 10 }], "220 µs", MARKED, "a secret"];

  assert.equal(await app.load(kill), "ready");
  assert.match(await page.getByRole("alert").innerText(), /out of memory\. What was open is back/);
  assert.deepEqual(await look(), expected);
  assert.equal(await app.load(kill), "error");
  assert.equal(await app.load(() => page.getByRole("button", { name: "Open again" }).click()), "ready");
  assert.deepEqual(await look(), expected);
});
