// Files that are large enough to be streamed through the second worker, or small enough to be read together.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync, gzipSync, constants } from "node:zlib";
import { file, openPage } from "./harness.mjs";
import { LARGE_TRACE_TOTALS, TOTALS_QUERY, largeTrace } from "./large-trace.mjs";

test("a streamed file arrives whole, and so does a second", async (t) => {
  const app = await openPage(t);
  await app.open(largeTrace(t, "first"));
  assert.deepEqual(await app.query(TOTALS_QUERY), [LARGE_TRACE_TOTALS]);
  await app.open(largeTrace(t, "second"));
  assert.deepEqual(await app.query(`${TOTALS_QUERY} where name = 'second'`), [LARGE_TRACE_TOTALS]);
  assert.deepEqual(await app.query("select * from import_problem"), []);
});

test("a streamed file arrives whole in a browser that cannot read into our buffers", async (t) => {
  const app = await openPage(t);
  const reader = app.page.workers()[1] ?? (await app.page.waitForEvent("worker"));
  await reader.evaluate(() => delete globalThis.ReadableStreamBYOBReader);
  await app.open(largeTrace(t, "whole"));
  assert.deepEqual(await app.query(TOTALS_QUERY), [LARGE_TRACE_TOTALS]);
});

test("a stream that fails part of the way keeps what came before, and says why", async (t) => {
  const app = await openPage(t);
  const reader = app.page.workers()[1] ?? (await app.page.waitForEvent("worker"));
  await reader.evaluate(() => {
    const { read } = ReadableStreamBYOBReader.prototype;
    let bytes = 0;
    ReadableStreamBYOBReader.prototype.read = async function (view) {
      if (bytes > 3e6) throw new DOMException("gone", "NotReadableError");
      const result = await read.call(this, view);
      bytes += result.value.length;
      return result;
    };
  });
  await app.open(largeTrace(t, "cut"));
  const [{ count }] = await app.query(TOTALS_QUERY);
  assert.ok(count > 0 && count < LARGE_TRACE_TOTALS.count, `${count} slices`);
  assert.match(JSON.stringify(await app.query("select * from import_problem")), /changed, moved or deleted.*NotReadableError/);
});

test("a compressed file is unpacked by the second worker, and one that is cut off keeps what came before", async (t) => {
  const app = await openPage(t);
  const packed = (name) => gzipSync(readFileSync(largeTrace(t, name)));
  await app.open(file("whole.json.gz", packed("whole")));
  assert.deepEqual(await app.query(TOTALS_QUERY), [LARGE_TRACE_TOTALS]);

  const cut = packed("cut").subarray(0, 300_000);
  const events = gunzipSync(cut, { finishFlush: constants.Z_SYNC_FLUSH }).toString().split("}").length - 1;
  await app.open(file("cut.json.gz", cut));
  const [{ count }] = await app.query(`${TOTALS_QUERY} where name = 'cut'`);
  assert.equal(count, events);
  assert.match(JSON.stringify(await app.query("select * from import_problem")), /it ends too early/);
});

test("a large result arrives whole", async (t) => {
  const app = await openPage(t);
  await app.open(largeTrace(t, "rows"));
  const [rows, starts] = await app.page.evaluate(async () => {
    const rows = await window.tracedrop.query("select * from slice");
    return [rows.length, rows.reduce((sum, { ts }) => sum + ts, 0)];
  });
  assert.deepEqual({ count: rows, starts }, LARGE_TRACE_TOTALS);
});

// In Firefox, a worker that starts another hangs about once in fifty times.
test("the page starts the reader itself, and ends it with its engine", async (t) => {
  const initScript = () => {
    window.workersStarted = 0;
    window.Worker = class extends Worker {
      constructor(url) {
        super(url);
        window.workersStarted++;
      }
    };
  };
  const app = await openPage(t, { initScript });
  await app.open(largeTrace(t, "streamed"));
  const workers = app.page.workers();
  assert.deepEqual([workers.length, await app.page.evaluate(() => window.workersStarted)], [2, 2]);
  const ended = workers.map((worker) => worker.waitForEvent("close"));
  await app.page.getByRole("button", { name: "Close all" }).click();
  await Promise.all(ended);
});

test("small files that are read together each keep their own bytes", async (t) => {
  const app = await openPage(t);
  const numbers = Array.from({ length: 150 }, (_, number) => number);
  const event = (number) => ({ ph: "X", name: "x".repeat(number + 1), ts: number, dur: 1, pid: 1, tid: 1 });
  await app.open(...numbers.map((number) => file(`${number}.json`, JSON.stringify([event(number)]))));
  const rows = await app.query("select run.name, length(slice.name) as length from slice join run on run.id = slice.run_id order by ts");
  assert.deepEqual(rows, numbers.map((number) => ({ name: `${number}.json`, length: number + 1 })));
});
