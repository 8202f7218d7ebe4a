// Save as HTML.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { exported, filesIn, markers, notes, reopen, savePage, savedText } from "./exports.mjs";
import { file, fixture, openPage, root, trace } from "./harness.mjs";
import { openSql } from "./sql-page.mjs";
import { hostFolder } from "./static-host.mjs";
import { EVENTS, Timeline, openTimeline, span, thread } from "./timeline.mjs";

const MARKUP = '</script><!--<script><img src=x onerror="alert(1)">&amp;';
const TOTALS = "SELECT name, count(*) AS count, sum(dur) AS ns, min(ts) AS first FROM slice GROUP BY name";

async function look(timeline) {
  const { app } = timeline;
  await timeline.idle();
  return {
    totals: await app.query(TOTALS),
    view: [await timeline.titles(), await timeline.visibleSpan(), await timeline.selection(), await timeline.selected()],
    markers: await markers(timeline),
    notes: await notes(app),
  };
}

test("a saved page opens with no network, with the same totals, view, markers and notes, and saves again", async (t) => {
  const app = await openPage(t);
  await app.open(trace([...EVENTS, thread(3, MARKUP), span(MARKUP, 3, 100, 300)], "<b>x<!--.json"));
  const timeline = new Timeline(app);
  await timeline.choose("</script>", "Pin to top");
  await timeline.drag([90, "main 1", 0], [410, "main 1", 0]);
  await timeline.click(200, "</script>");
  await timeline.press("k", "f");
  await (await timeline.panel("Markers")).getByLabel("Marker name").fill(MARKUP);
  await timeline.press("Escape");
  await notes(app, `${MARKUP}\nsecond line`);
  const before = await look(timeline);
  assert.deepEqual(before.markers, [[MARKUP, "100 µs", "300 µs"]]);
  assert.match(before.view[2], /µs/);
  assert.equal(before.view[0][0], `${MARKUP} 3`);

  const path = await savePage(t, app);
  const saved = await reopen(t, path);
  assert.deepEqual(await look(new Timeline(saved)), before);
  const again = await reopen(t, await savePage(t, saved));
  assert.deepEqual(await look(new Timeline(again)), before);

  const dropped = await openPage(t);
  await dropped.open(file("mailed.txt", readFileSync(path, "utf8").replaceAll("\n", "\r\n")));
  assert.deepEqual(await look(new Timeline(dropped)), before);
});

test("the site saves a page, under the policy of the single file", async (t) => {
  const host = await hostFolder(join(root, "pkg"));
  t.after(host.close);
  const path = await savePage(t, (await openTimeline(t, EVENTS, { url: `${host.origin}/site/` })).app);
  const policy = (page) => readFileSync(page, "utf8").match(/Content-Security-Policy" content="(.*?)"/)[1];
  assert.equal(policy(path), policy(join(root, "pkg/tracedrop.html")));

  const saved = await openPage(t, { url: pathToFileURL(path).href, state: "ready" });
  assert.deepEqual(await saved.query("SELECT count(*) AS n FROM slice"), [{ n: 9 }]);
  await saved.page.context().unrouteAll(); // Only the page's policy stands in the way now.
  host.requests.length = 0;
  const tryFetch = (url) => fetch(url, { mode: "no-cors" }).then(() => "fetched", () => "refused");
  assert.equal(await saved.page.evaluate(tryFetch, `${host.origin}/probe`), "refused");
  assert.equal(await saved.page.workers()[0].evaluate(tryFetch, `${host.origin}/probe`), "refused");
  assert.ok(!host.requests.includes("/probe"));
  await saved.page.close();
  for (const problem of saved.takeProblems()) assert.match(problem, /policy/i);
});

test("the snapshot of a recording that was not unwound says how to get its callers", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/dwarf.perf.data.gz"));
  const advice = ({ page }) => page.getByRole("note").filter({ hasText: "have no callers" }).innerText();
  assert.match(await advice(app), /Drop the program and its libraries/);
  assert.match(await advice(await reopen(t, await savePage(t, app))), /Open the recording itself/);
});

test("a query's track comes back from a saved page as no recording, and can be removed", async (t) => {
  const { app, run } = await openSql(t, fixture("small/chrome.json"));
  await run("select ts, dur, name from slice");
  await app.page.getByRole("button", { name: "Add as a track" }).click();
  await app.settled();
  const saved = await reopen(t, await savePage(t, app));
  await saved.page.getByRole("tab", { name: "Overview" }).click();
  await saved.settled();
  assert.equal(await saved.page.locator(".overview-run").count(), 0);
  await saved.page.getByRole("tab", { name: "SQL" }).click();
  await saved.page.getByRole("button", { name: "Remove the track Query 1" }).click();
  await saved.page.getByRole("button", { name: "Query 1", exact: true }).waitFor({ state: "detached" });
  assert.deepEqual(await saved.query("select count(*) as n from source"), [{ n: 1 }]);
});

test("binaries and sources go in only when ticked, and the stacks, names and lines stay", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/dwarf.perf.data.gz"));
  await app.open(fixture("hotspots/bin"));
  const figures = async (app) => [
    await app.query("SELECT * FROM function_stats ORDER BY name, module"),
    await app.query("SELECT * FROM line_stats ORDER BY function, file, line"),
  ];
  const before = await figures(app);
  assert.ok(before[1].some((row) => row.file?.endsWith("render.c")));

  const snapshot = await savePage(t, app);
  assert.match(Object.keys(filesIn(snapshot)).join(), /^dwarf\.perf\.data\.gz\.\w{8}\.snapshot$/);
  assert.deepEqual(await figures(await reopen(t, snapshot)), before);

  const path = await savePage(t, app, "Command lines");
  const [files, binary] = [filesIn(path), readFileSync(fixture("hotspots/bin/render-slow"))];
  assert.deepEqual(Object.keys(files), ["dwarf.perf.data.gz", "bin/render-slow", "dwarf.perf.data.gz.frames.json"]);
  const isSet = (byte) => byte !== 0;
  assert.ok(!files["bin/render-slow"].includes("init_jitter_buffer") && binary.includes("init_jitter_buffer"));
  assert.ok(files["bin/render-slow"].filter(isSet).length < binary.filter(isSet).length / 5);
  const saved = await reopen(t, path);
  assert.deepEqual(await figures(saved), before);
  assert.deepEqual(await figures(await reopen(t, await savePage(t, saved, "Command lines"))), before);

  const ticked = filesIn(await savePage(t, app, "Binaries", "Source files"));
  assert.deepEqual([ticked["bin/render-slow"], ticked["bin/render.c"]], [binary, readFileSync(fixture("hotspots/bin/render.c"))]);
  assert.ok(!("bin/render-fixed" in ticked));
});

test("a cropped page holds nothing from outside the crop", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(900, null);
  await timeline.click(200, null);
  await timeline.choose("ui 1", "Pin to top");
  await timeline.drag([90, "main 1", 0], [410, "io 2", 0]);
  const path = await savePage(t, timeline.app, "Crop to the selection");
  assert.doesNotMatch(savedText(path), /render|b\.html|paint|client|heap|tick|Marker 1/);

  const saved = new Timeline(await reopen(t, path));
  const names = await saved.app.query("SELECT name FROM slice ORDER BY ts");
  assert.deepEqual(names.map((row) => row.name), ["request", "parse", "lex", "read"]);
  assert.deepEqual((await markers(saved)).map(([name]) => name), ["Marker 2"]);
});

test("files of many pieces are written and read whole, and a saved page keeps what is added to it", async (t) => {
  const noise = (seed) => createHash("shake256", { outputLength: 9000 }).update(String(seed)).digest("base64");
  const events = Array.from({ length: 250 }, (_, at) => span("a", 1, at, 1, { args: { text: noise(at) + "時".repeat(4000) } }));
  const { app } = await openTimeline(t, events);
  const written = JSON.parse(readFileSync(await exported(t, app, "Everything as Chrome JSON"), "utf8")).traceEvents;
  assert.ok(written.length === 250 && written.every((event, at) => event.args.text === events[at].args.text));

  await notes(app, "mine");
  const saved = await reopen(t, await savePage(t, app));
  assert.deepEqual(await saved.query("SELECT sum(length(arg(id, 'text'))) AS n FROM slice"), [{ n: 250 * 16_000 }]);
  await notes(saved, "yours");
  await saved.load(() => saved.page.getByRole("button", { name: "Close all" }).click());
  await saved.page.reload();
  await saved.page.waitForSelector("html[data-state=ready]");
  assert.equal(await notes(saved), "yours");
});

test("a baseline is saved too", async (t) => {
  const { app, page } = await openTimeline(t);
  await page.getByRole("tab", { name: "Compare" }).click();
  await app.load(() =>
    page.evaluate((text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "before.json"));
      dispatchEvent(new DragEvent("drop", { dataTransfer, clientX: 1 }));
    }, JSON.stringify([span("vanished", 1, 0, 50)])),
  );
  const saved = await reopen(t, await savePage(t, app));
  await saved.page.getByRole("gridcell", { name: "vanished" }).waitFor();
  assert.deepEqual(await saved.query("SELECT name FROM source"), [{ name: "trace.json" }]);
});

test("a page of format 1 opens whole, and its query is not run", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("saved/version-1.html"));
  const [timeline, { page }] = [new Timeline(app), app];
  const { view, ...rest } = await look(timeline);
  assert.deepEqual(view[0].slice(0, 5), ["io 2", "a.json", "server 1", "gc 4", "main 1"]);
  assert.deepEqual([view[0].at(-1), view[0].includes("log 3")], ["b.json", false]);
  assert.deepEqual([view[1], view[3]], ["400 µs", "parse at 100 µs"]);
  assert.match(view[2], /100 µs.*400 µs/);
  assert.deepEqual([rest.markers, rest.notes], [[["slow </script> parse", "100 µs", "200 µs"]], "Parsing is slow.\nAsk why."]);
  assert.equal(await (await timeline.panel("Clocks")).getByLabel("b.json").inputValue(), "50 µs");
  assert.equal(await (await timeline.panel("View")).getByPlaceholder("such as rid").inputValue(), "rid");

  await page.getByRole("tab", { name: "Curves" }).click();
  assert.match(await page.locator(".curve-entry[aria-current=true]").innerText(), /rss/);
  await page.getByRole("tab", { name: "SQL" }).click();
  assert.equal(await page.getByLabel("Query", { exact: true }).inputValue(), "SELECT 41 + 1");
  await page.getByRole("tab", { name: "History" }).click();
  await app.settled();
  assert.deepEqual(await page.getByRole("tabpanel", { name: "History" }).locator("code").allInnerTexts(), ["SELECT 'earlier'"]);
});

test("a later format is refused, and a page that is cut off gives what it has", async (t) => {
  const [app, text] = [await openPage(t), readFileSync(fixture("saved/version-1.html"), "utf8")];
  assert.equal(await app.tryOpen(file("new.html", text.replace('"version":1', '"version":3'))), "error");
  assert.match(await app.page.getByRole("alert").innerText(), /saved by a later Tracedrop, in format 3/);
  await app.open(file("cut.html", text.slice(0, text.indexOf('{"name":"b.json"'))));
  assert.deepEqual(await app.query("SELECT kind FROM import_problem"), [{ kind: "damaged_archive" }]);
  assert.deepEqual(await app.query("SELECT count(*) AS n FROM slice"), [{ n: 5 }]);
});
