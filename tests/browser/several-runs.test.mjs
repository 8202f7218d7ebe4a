// Several runs come back from a saved page, and after a reload, as they were, in whatever order their files come.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { notes, savePage, temporaryFolder } from "./exports.mjs";
import { fixture, openPage } from "./harness.mjs";
import { eventually, viewIn } from "./timeline.mjs";

const keys = async (app) => (await app.query("SELECT key FROM run ORDER BY key")).map(({ key }) => key);

async function openEach(t, files, tab) {
  const app = await openPage(t);
  for (const file of files) await app.open(file);
  await app.page.getByRole("banner").getByRole("tab", { name: tab, exact: true }).click();
  await app.settled();
  await eventually(() => viewIn(app.page)?.tab, tab);
  return app;
}

const reopenSaved = async (t, app) => openPage(t, { url: pathToFileURL(await savePage(t, app)).href, state: "ready" });

async function reloadWith(app, files) {
  await app.page.reload();
  await app.page.waitForSelector("html[data-state=empty]");
  await app.open(...files);
  return app;
}

test("files of spans that were opened apart stay two runs", async (t) => {
  const files = ["spans/shop.otlp.pb", "benchmarks/simulated-vllm-spans.json.gz"].map((path) => fixture(path));
  const together = await openPage(t);
  await together.open(...files);
  assert.equal((await keys(together)).length, 1);

  const app = await openEach(t, files, "SQL");
  const apart = await keys(app);
  assert.equal(apart.length, 2);
  assert.deepEqual(await keys(await reopenSaved(t, app)), apart);
  assert.deepEqual(await keys(await reloadWith(app, files)), apart);
});

test("a saved page keeps two archives of one name apart", async (t) => {
  const app = await openEach(t, ["corners", "window"].map((it) => fixture(`mesh/${it}/meshmetrics.tar.gz`)), "SQL");
  const apart = await keys(app);
  assert.equal(apart.length, 2);
  assert.deepEqual(await keys(await reopenSaved(t, app)), apart);
});

test("a page that was left on the first profile comes back on it, in whatever order the files come", async (t) => {
  const [slow, fixed] = ["slow", "fixed"].map((it) => fixture(`hotspots/${it}.perf.data.gz`));
  const shown = (app) => app.page.getByRole("combobox", { name: "Event" }).first().locator("option:checked").textContent();
  const app = await openEach(t, [slow, fixed], "Hotspots");
  assert.match(await shown(app), /slow/);
  assert.match(await shown(await reopenSaved(t, app)), /slow/);
  assert.match(await shown(await reloadWith(app, [fixed, slow])), /slow/);

  await (await reloadWith(app, [fixed])).open(slow);
  assert.match(await shown(app), /slow/);
});

test("a run whose files came one at a time waits for them all after a reload, and keeps its place on the axis", async (t) => {
  const files = [5500, 5200, 5340].map((pid) => fixture(`vllm-tiny/raw/ms_service_node-c-${pid}.db.gz`));
  const app = await openEach(t, files, "SQL");
  const { clocks } = viewIn(app.page);
  const awaited = app.page.getByRole("region", { name: "Awaited files" }).getByRole("listitem");

  await reloadWith(app, files);
  await eventually(() => [viewIn(app.page).tab, viewIn(app.page).clocks], ["SQL", clocks]);
  await reloadWith(app, [files[0]]);
  assert.deepEqual(await awaited.allTextContents(), files.slice(1).map((path) => basename(path)));
  await app.open(files[2], files[1]);
  assert.equal(await awaited.count(), 0);
  await eventually(() => [viewIn(app.page).tab, viewIn(app.page).clocks], ["SQL", clocks]);
});

test("a binary or a database's log that comes first is used when its recording comes", async (t) => {
  const cases = [
    ["hotspots/bin/render-slow", "hotspots/slow.perf.data.gz", "SELECT name FROM function_stats ORDER BY name"],
    ["sqlite/shop.db-wal", "sqlite/shop.db", "SELECT name, role FROM source ORDER BY name"],
  ];
  for (const [first, recording, sql] of cases) {
    const [apart, together] = [await openPage(t), await openPage(t)];
    assert.equal(await apart.tryOpen(fixture(first)), "error");
    await apart.open(fixture(recording));
    await together.open(fixture(first), fixture(recording));
    assert.deepEqual(await apart.query(sql), await together.query(sql));
  }
});

test("two saved pages in one folder or archive both bring their notes", async (t) => {
  const folder = temporaryFolder(t);
  for (const [path, note] of [["small/chrome.json", "first note"], ["spans/shop.otlp.pb", "second note"]]) {
    const sender = await openEach(t, [fixture(path)], "SQL");
    await notes(sender, note);
    copyFileSync(await savePage(t, sender), join(folder, `${note}.HTM`));
  }
  writeFileSync(join(folder, "z.html"), "<p>No saved page");
  const archive = join(temporaryFolder(t), "pages.tar.gz");
  execFileSync("tar", ["-czf", archive, "-C", folder, "."]);
  for (const path of [folder, archive]) {
    const app = await openPage(t);
    await app.open(path);
    await app.page.getByRole("button", { name: "Notes" }).click();
    const texts = () => app.page.getByRole("dialog", { name: "Notes" }).locator("textarea").evaluateAll((all) => all.map((it) => it.value));
    await eventually(async () => (await texts()).filter(Boolean).sort(), ["first note", "second note"]);
  }
});

test("after a reload, a saved page that came with another file is asked for by its own name", async (t) => {
  const saved = await savePage(t, await openEach(t, [fixture("hotspots/slow.perf.data.gz")], "SQL"));
  const files = [saved, fixture("small/chrome.json")];
  const app = await openPage(t);
  await app.open(...files);
  await eventually(() => viewIn(app.page)?.runs.length, 2);
  const awaited = app.page.getByRole("region", { name: "Awaited files" }).getByRole("listitem");
  await app.reload();
  assert.deepEqual((await awaited.allTextContents()).sort(), files.map((path) => basename(path)).sort());
  await app.open(...files);
  assert.equal(await awaited.count(), 0);
});

test("a page that was saved from another tab draws a profile's stacks on its timeline", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/slow.perf.data.gz"), fixture("small/chrome.json"));
  await app.page.getByRole("tab", { name: "SQL" }).click();
  const saved = await reopenSaved(t, app);
  await saved.page.getByRole("tab", { name: "Timeline" }).click();
  await saved.page.locator(".track-label .name", { hasText: "render-slow 145 · stacks" }).waitFor();
});
