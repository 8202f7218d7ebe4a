// Several large files are decoded by a pool of workers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./harness.mjs";
import { LARGE_TRACE_TOTALS, TOTALS_QUERY, largeTrace } from "./large-trace.mjs";

const NAMES = ["rank1", "rank2", "rank10"];

/** Runs `script` in each of the pool's workers before the worker's own code. */
const inDecoders = (script) => `
  const { createObjectURL } = URL;
  URL.createObjectURL = (blob) => createObjectURL(blob.type === "text/javascript" ? new Blob([${JSON.stringify(`
    self.addEventListener("message", ({ data }) => { if (data.entry === "serveDecoding") { ${script} } });
    Object.defineProperty(WorkerNavigator.prototype, "hardwareConcurrency", { value: 2 });
  `)}, blob], { type: blob.type }) : blob);`;

test("each file becomes its run, in the order of their names, and the pool then ends", async (t) => {
  const app = await openPage(t, { initScript: inDecoders("") });
  const ended = [];
  app.page.on("worker", (worker) => ended.push(worker.waitForEvent("close", { timeout: 0 })));
  await app.open(...NAMES.toReversed().map((name) => largeTrace(t, name)));
  const rows = await app.query(`${TOTALS_QUERY.replace("select", "select name,")} group by run_id order by run_id`);
  assert.deepEqual(rows, NAMES.map((name) => ({ name, ...LARGE_TRACE_TOTALS })));
  await Promise.any(ended);
});

test("cancelling ends the workers of the pool and keeps what was open", async (t) => {
  const app = await openPage(t, { initScript: inDecoders("") });
  await app.open(largeTrace(t, "open"));
  const started = app.page.waitForEvent("worker");
  await app.page.evaluate(() => {
    const piece = new Blob(Array(10_000).fill('{"ph":"i","name":"tick","ts":1},\n'));
    const files = ["a", "b", "c", "d", "e", "f"].map((name) => new File(["[", ...Array(1000).fill(piece)], `${name}.json`));
    window.opening = tracedrop.open(files).catch(String);
  });
  const ended = (await started).waitForEvent("close");
  await app.page.getByRole("button", { name: "Cancel" }).first().click();
  assert.match(await app.page.evaluate(() => window.opening), /cancelled/);
  await ended;
  assert.deepEqual(await app.query(TOTALS_QUERY), [LARGE_TRACE_TOTALS]);
});

test("a worker that dies costs only its file", async (t) => {
  const dieAtRank2 = `
    const { slice } = Blob.prototype;
    Blob.prototype.slice = function (...range) {
      if (this.name === "rank2.json") reportError(new Error("made to fail"));
      return slice.apply(this, range);
    };`;
  const app = await openPage(t, { initScript: inDecoders(dieAtRank2) });
  await app.open(...NAMES.map((name) => largeTrace(t, name)));
  assert.deepEqual(await app.query("select name from run order by id"), [{ name: "rank1.json" }, { name: "rank10.json" }]);
  await app.page.getByText(/rank2.json was not opened: the worker that read it stopped: .*made to fail/).waitFor();
});
