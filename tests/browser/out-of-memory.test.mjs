// Real exhaustion of WebAssembly memory, in a browser that allows a module 64 MB.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { markers, notes } from "./exports.mjs";
import { file, launchWith, openPage, trace } from "./harness.mjs";
import { EVENTS, openTimeline } from "./timeline.mjs";

launchWith("--js-flags=--wasm-max-mem-pages=1024");

/** 300 MB of names that all differ. */
const TOO_LARGE = file(
  "large.json.gz",
  Buffer.concat(
    Array.from({ length: 3000 }, (_, ts) => gzipSync(`{"ph":"i","ts":${ts},"name":"${ts}${"x".repeat(100_000)}"}\n`)),
  ),
);
const alerts = (app) => app.page.getByRole("alert").allInnerTexts();

async function marked(t) {
  const timeline = await openTimeline(t);
  await timeline.click(250, "main 1", 1);
  await timeline.press("k");
  await notes(timeline.app, "so far");
  const look = async () => [await timeline.app.query("SELECT count(*) AS n FROM slice"), await markers(timeline), await notes(timeline.app)];
  const expectIntact = async () => assert.deepEqual(await look(), [[{ n: 9 }], [["Marker 1", "100 µs", "200 µs"]], "so far"]);
  return { app: timeline.app, expectIntact };
}

test("a first file that does not fit says so, and the next one opens", async (t) => {
  const app = await openPage(t);
  assert.equal(await app.tryOpen(TOO_LARGE), "error");
  assert.match((await alerts(app)).join("|"), /^[^|]*out of memory[^|]*tracedrop command[^|]*$/);
  await app.open(trace(EVENTS));
  assert.deepEqual(await app.query("SELECT count(*) AS n FROM slice"), [{ n: 9 }]);
});

test("a file that does not fit beside the open ones leaves them, with markers and notes", async (t) => {
  const { app, expectIntact } = await marked(t);
  await app.tryOpen(TOO_LARGE);
  assert.match((await alerts(app)).join("|"), /out of memory.*What was open is back/);
  await expectIntact();
});

test("a query that does not fit fails alone", async (t) => {
  const { app, expectIntact } = await marked(t);
  const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
  await assert.rejects(app.query(`${endless} SELECT i, hex(zeroblob(50000)) || i FROM n ORDER BY -i`), /more memory than there is/);
  await expectIntact();
});
