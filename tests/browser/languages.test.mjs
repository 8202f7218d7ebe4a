// What only one language's profiler has: Go's labels, and the counted calls of cProfile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { reopen, savePage } from "./exports.mjs";
import { fixture, openPage, rowsOf } from "./harness.mjs";
import { eventually } from "./timeline.mjs";

const list = ({ page }, name) => page.getByRole("combobox", { name, exact: true });
const options = (app, name) => list(app, name).locator("option").allTextContents();
const rows = async ({ page }, name, ...columns) => (await rowsOf(page.locator(`.grid-scroller[aria-label="${name}"]`))).map((row) => columns.map((column) => row[column]));

async function pick(app, name, text) {
  await app.settled();
  await list(app, name).selectOption(await list(app, name).locator("option", { hasText: text }).getAttribute("value"));
}

// The figures are those of `go tool pprof` with -tags, and with -top -tagfocus.
test("a profile is grouped and filtered by its labels, and a saved page keeps the choice", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("languages/go/tenants.pb.gz"));
  await pick(app, "Label", "tenant");
  const tenants = ["Any tenant", "tenant=acme · 310 ms · 68.9%", "tenant=globex, inc · 70 ms · 15.6%", "No tenant · 70 ms · 15.6%"];
  await eventually(() => options(app, "Value of tenant"), tenants);
  assert.equal(await list(app, "Thread").count(), 0);

  await pick(app, "Value of tenant", "acme");
  const spent = async (app) => (await rows(app, "Top functions", 0, 2)).slice(0, 3);
  await eventually(() => spent(app), [["main.checksum", "200 ms"], ["sort.partition", "60 ms"], ["sort.IntSlice.Less", "30 ms"]]);

  await pick(app, "Label", "handler");
  await app.tab("Hotspots");
  await app.tab("Bottom-up");
  await pick(app, "Grouping", "Label");
  const handlers = (app) => rows(app, "Bottom-up", 0, 2);
  await eventually(() => handlers(app), [["handler=price", "200 ms"], ["handler=search", "110 ms"]]);
  await pick(app, "Value of handler", "search");
  await eventually(() => handlers(app), [["handler=search", "110 ms"]]);

  const saved = await reopen(t, await savePage(t, app));
  await eventually(() => handlers(saved), [["handler=search", "110 ms"]]);
  await pick(saved, "Value of handler", "Any handler");
  await pick(saved, "Value of tenant", "No tenant");
  await eventually(() => handlers(saved), [["handler=health", "50 ms"], ["No handler", "20 ms"]]);
});

// The figures are those of print_callers in pstats.
test("the callers of a function in a cProfile file have their counted calls", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("languages/python/shop.prof"));
  await app.tab("Hotspots");
  await app.tab("Callers and callees");
  await eventually(() => rows(app, "Callers", 0, 2, 3), [["price", "273 ms", "1"], ["ship", "85.7 ms", "1"], ["is_odd", "3.08 ms", "20"]]);
});
