// Several runs come back from a saved page, and after a reload, as they were: apart, and in their order.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { savePage } from "./exports.mjs";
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
