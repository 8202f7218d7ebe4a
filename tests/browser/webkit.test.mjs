// The main path in WebKit, which is Safari's engine.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { FORMS, fixture, root } from "./harness.mjs";
import { needsWebKit, openInWebKit } from "./webkit.mjs";

for (const [form, address] of Object.entries(FORMS)) {
  test(`in WebKit ${form} opens files, draws them, answers queries and shows every page`, needsWebKit, async (t) => {
    await followMainPath(await openInWebKit(t, await address(t)));
  });
}

async function followMainPath({ evaluate, waitFor, click, type, screenshot }) {
  const reach = async (state) => {
    await waitFor(`html:is([data-state=${state}], [data-state=error]):not([data-busy])`);
    assert.equal(await evaluate(() => document.documentElement.dataset.state), state, await evaluate(() => document.body.innerText));
  };
  const query = (sql) => evaluate((sql) => tracedrop.query(sql), sql);

  await reach("empty");
  await evaluate(() => {
    window.problems = [];
    addEventListener("error", (event) => window.problems.push(event.message));
    addEventListener("unhandledrejection", (event) => window.problems.push(String(event.reason)));
  });
  await click("[aria-label='Open example: Application traces']");
  await reach("ready");
  const colours = await evaluate(() => {
    const canvas = document.querySelector("#timeline-canvas");
    return new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size;
  });
  assert.ok(colours > 10, `the timeline has ${colours} colours`);
  await click(".timeline-toolbar [popovertarget]");
  await waitFor(":popover-open .panel");
  mkdirSync(join(root, "test-results"), { recursive: true });
  writeFileSync(join(root, "test-results/webkit.png"), await screenshot());
  await click("[aria-label='Close all']");
  await reach("empty");

  const files = ["small/chrome.json", "small/akita.sqlite3", "mindie-tiny/profiler.db.gz", "hotspots/zstd.perf.data"];
  await type("#open-files", files.map(fixture).join("\n"));
  await reach("ready");
  assert.deepEqual(await query("select dur from slice where name = 'paint'"), [{ dur: 30_000 }]);
  assert.deepEqual(await query("select count(*) as n from akita.trace"), [{ n: 7 }]);
  assert.deepEqual(await query("select count(*) as n from source where role = 'events'"), [{ n: files.length }]);
  const pages = await evaluate(() => document.querySelectorAll("[aria-label=Pages] [role=tab]").length);
  for (let page = 1; page <= pages; page++) {
    await click(`[aria-label=Pages] [role=tab]:nth-of-type(${page})`);
    await reach("ready");
  }
  const alerts = await evaluate(() => [...document.querySelectorAll("[role=alert]")].map((alert) => alert.innerText));
  assert.deepEqual([alerts, await evaluate(() => window.problems)], [[], []]);
}

test("in WebKit a page that is saved from the single file opens from a disk", needsWebKit, async (t) => {
  const saving = await openInWebKit(t, await FORMS["the single file"]());
  await saving.waitFor("html[data-state=empty]");
  await saving.type("#open-files", fixture("small/chrome.json"));
  await saving.waitFor("html[data-state=ready]:not([data-busy])");
  // WebDriver has no downloads, so the file is taken as the page offers it.
  await saving.evaluate(() => {
    URL.createObjectURL = (blob) => {
      blob.text().then((text) => {
        window.saved = text;
        document.body.dataset.saved = "";
      });
      return "#";
    };
    HTMLAnchorElement.prototype.click = () => {};
  });
  for (const label of ["Export", "Save as HTML", "Save"]) await saving.clickButton(label);
  await saving.waitFor("body[data-saved]");
  const path = join(root, "test-results/saved-in-webkit.html");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, await saving.evaluate(() => window.saved));

  const reading = await openInWebKit(t, pathToFileURL(path).href);
  await reading.waitFor("html[data-state=ready]:not([data-busy])");
  assert.deepEqual(await reading.evaluate(() => tracedrop.query("select dur from slice where name = 'paint'")), [{ dur: 30_000 }]);
});

// Keys that are sent to Chromium pass by the part of it that ends full screen, so this is tested here.
test("Esc leaves a flame graph's full screen, and brings back the rest of the page", needsWebKit, async (t) => {
  const ESCAPE = "\uE00C";
  const { evaluate, waitFor, click, type, press } = await openInWebKit(t, await FORMS["the site"](t));
  const isTopBarCovered = () => evaluate(() => document.elementFromPoint(20, 20).closest(".top-bar") === null);
  await waitFor("html[data-state=empty]");
  await type("#open-files", fixture("languages/python/shop.folded"));
  await waitFor("html[data-state=ready]:not([data-busy])");
  await click("[aria-label='Full screen']");
  await waitFor("body:fullscreen");
  assert.equal(await isTopBarCovered(), true);
  await press(ESCAPE);
  await waitFor("body:not(:fullscreen)");
  assert.equal(await isTopBarCovered(), false);
});
