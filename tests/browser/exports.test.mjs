// Chrome JSON and pictures.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { exported } from "./exports.mjs";
import { file, fixture, openPage } from "./harness.mjs";
import { EVENTS, openTimeline, span, thread } from "./timeline.mjs";

const MARKUP = '</text><script>"&\u0001';
const BASE = 1_700_000_000_123_456_789n;

async function select(app, start, end) {
  const view = { version: 1, selection: { start: String(start), end: String(end) } };
  await app.page.evaluate((hash) => (location.hash = hash), `view=${encodeURIComponent(JSON.stringify(view))}`);
  await app.page.locator(".strip-caption > div[title]").waitFor();
}

async function reopened(t, app, item) {
  const path = await exported(t, app, item);
  JSON.parse(readFileSync(path, "utf8"));
  const again = await openPage(t);
  await again.open(path);
  assert.deepEqual(await again.query("SELECT kind FROM import_problem"), []);
  return again;
}

test("a crop keeps nanoseconds, names, arguments, counters, async slices and flows", async (t) => {
  const async = (ph, name, ts) => ({ ph, name, cat: "job", id: 5, pid: 1, ts });
  const more = [span(MARKUP, 2, 410.001, 0.002, { args: { big: "BIG", odd: "ODD" } }), async("b", "job", 0), async("b", "step", 300), async("e", "step", 350.5), async("e", "job", 900)];
  const json = JSON.stringify({ baseTimeNanoseconds: "BASE", traceEvents: [...EVENTS, ...more] });
  const app = await openPage(t);
  await app.open(file("a.json", json.replace('"BASE"', BASE).replace('"BIG"', "9007199254740993").replace('"ODD"', "NaN")));
  await select(app, BASE + 200_001n, BASE + 550_000n);
  const crop = await reopened(t, app, "Selection as Chrome JSON");
  const rows = async (sql) => (await crop.query(sql)).map(Object.values);

  assert.deepEqual(
    await rows(`SELECT slice.name, ts - ${BASE}, dur, depth, track.name AS track FROM slice JOIN track ON track.id = track_id ORDER BY ts, depth, 1`),
    [
      ["job", 200_001, 349_999, 0, "job"],
      ["paint", 200_001, 349_999, 0, "ui"],
      ["request", 200_001, 349_999, 0, "main"],
      ["parse", 200_001, 99_999, 1, "main"],
      ["step", 300_000, 50_500, 1, "job"],
      ["read", 320_000, 80_000, 0, "io"],
      [MARKUP, 410_001, 2, 0, "io"],
      ["render", 500_000, 50_000, 1, "main"],
    ],
  );
  assert.deepEqual(await rows("SELECT arg(id, 'big'), arg(id, 'odd') FROM slice WHERE dur = 2"), [[9007199254740993n, "NaN"]]);
  assert.deepEqual(await rows("SELECT name FROM slice WHERE arg(id, 'cut_by_crop') AND arg(id, 'file') IS NOT NULL ORDER BY 1"), [["parse"], ["render"]]);
  assert.deepEqual(await rows(`SELECT name, ts - ${BASE}, value FROM counter JOIN track ON track.id = track_id ORDER BY 1, 2`), [
    ["heap value", 200_001, 10],
    ["heap value", 500_000, 30],
    ["rss value", 200_001, 40],
  ]);
  assert.deepEqual(await rows("SELECT a.name AS a, b.name AS b FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ORDER BY a.ts"), [
    ["parse", "read"],
    ["read", "render"],
  ]);
});

test("a crop keeps the samples in it, with their stacks", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("hotspots/slow.perf-script-full.txt.gz"));
  const [start, end] = (await app.query("SELECT ts FROM sample ORDER BY ts LIMIT 201 OFFSET 100")).filter((_, at) => at % 200 === 0);
  await select(app, start.ts, end.ts);
  const crop = await reopened(t, app, "Selection as Chrome JSON");
  const samples = (where) => `
    WITH RECURSIVE path(ts, weight, utid, id) AS (
      SELECT ts, weight, utid, stack_id FROM sample WHERE ${where}
      UNION ALL SELECT ts, weight, utid, parent_id FROM path JOIN stack USING (id) WHERE parent_id IS NOT NULL)
    SELECT ts, weight, tid, frame.name, module FROM path JOIN stack USING (id) JOIN frame ON frame.id = frame_id
    JOIN thread USING (utid) WHERE NOT inlined ORDER BY 1, 3, 4, 5`;
  const expected = await app.query(samples(`ts >= ${start.ts} AND ts < ${end.ts}`));
  assert.ok(expected.length > 400);
  assert.deepEqual(await crop.query(samples("1")), expected);
  assert.deepEqual(await crop.query("SELECT name FROM slice WHERE name IN (SELECT name FROM frame)"), []);
});

test("the timeline and a curve export as SVG in which names stay text", async (t) => {
  const { app, page } = await openTimeline(t, [...EVENTS, thread(3, MARKUP), span(MARKUP, 3, 0, 900)]);
  const parse = (svg) => {
    const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
    const all = (tag) => [...picture.querySelectorAll(tag)];
    return { texts: all("text").map((text) => text.textContent), lines: all("polyline").length, others: all("script, parsererror").length };
  };
  const read = async () => page.evaluate(parse, readFileSync(await exported(t, app, "as SVG"), "utf8"));
  const { texts, others } = await read();
  assert.equal(others, 0);
  assert.equal(texts.filter((text) => text.startsWith(MARKUP.slice(0, -1))).length, 2);
  assert.ok(["main 1", "request", "parse"].every((name) => texts.some((text) => text.startsWith(name))));
  await page.getByRole("tab", { name: "Curves" }).click();
  assert.ok((await read()).lines > 0);
});

test("a PNG looks as the view does", async (t) => {
  const { app, page } = await openTimeline(t, [...EVENTS, thread(3, MARKUP), span(MARKUP, 3, 0, 900)], { colorScheme: "dark" });
  const shareDiffering = async (pictures) => {
    const [ours, screen] = await Promise.all(
      pictures.map(async (base64) => {
        const image = await createImageBitmap(new Blob([Uint8Array.fromBase64(base64)]));
        const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
        context.drawImage(image, 0, 0);
        return context.getImageData(0, 0, image.width, image.height).data;
      }),
    );
    return ours.length === screen.length ? ours.filter((value, at) => Math.abs(value - screen[at]) > 24).length / ours.length : 1;
  };
  for (const name of ["Timeline", "Flame graph", "SQL"]) {
    await page.getByRole("tab", { name }).first().click();
    const pictures = [readFileSync(await exported(t, app, "as PNG")), await page.locator("main").screenshot({ caret: "initial" })];
    const share = await page.evaluate(shareDiffering, pictures.map((picture) => picture.toString("base64")));
    assert.ok(share < 0.02, `${name} differs in ${share}`);
  }
});
