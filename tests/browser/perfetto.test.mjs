// A crop that is exported opens in Perfetto's own UI, with the same slices, counters and flows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { perfetto } from "../../bench/viewers.mjs";
import { launchChromium } from "./chromium.mjs";
import { exported } from "./exports.mjs";
import { openTimeline } from "./timeline.mjs";

test("Perfetto reads a crop as the time that was selected", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(700, "ui");
  await timeline.press("r");
  const crop = await exported(t, timeline.app, "Selection as Chrome JSON");

  const [host, browser] = [await perfetto.host(), await launchChromium()];
  t.after(() => Promise.all([browser.close(), host.close()]));
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.route((url) => url.protocol.startsWith("http") && url.origin !== new URL(host.url).origin, (route) => route.abort());
  await page.goto(host.url);
  await page.locator(perfetto.filePicker).setInputFiles(crop);
  await page.waitForFunction(perfetto.isOpen);
  const lines = (sql) =>
    page.evaluate(async (sql) => {
      const result = await window.app.trace.engine.query(`select group_concat(line, '|') as lines from (${sql})`);
      return result.firstRow({ lines: "str" }).lines.split("|");
    }, sql);

  // The selection is that of `paint`, from 200 to 800 µs.
  assert.deepEqual(await lines("select printf('%s %d %d', name, ts / 1000, dur / 1000) as line from slice order by name"), [
    "Read ahead 600 100",
    "paint 200 600",
    "parse 200 100",
    "read 320 80",
    "render 500 300",
    "request 200 600",
  ]);
  assert.deepEqual(await lines("select printf('%d %d', ts / 1000, value) as line from counter order by value"), ["200 10", "500 30", "200 40", "700 60"]);
  const arrows = "select a.name || ' ' || b.name as line from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1";
  assert.deepEqual(await lines(arrows), ["parse read", "read render"]);
});
