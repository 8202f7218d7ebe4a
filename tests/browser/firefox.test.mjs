// The main path in Firefox, which Playwright drives only in a build of its own.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { temporaryFolder } from "./exports.mjs";
import { findFirefox } from "./firefox.mjs";
import { FORMS, fixture, root } from "./harness.mjs";
import { LARGE_TRACE_TOTALS, TOTALS_QUERY, largeTrace } from "./large-trace.mjs";

const PATIENCE_MS = 120_000;

/** Loads `address`. `reach` waits for a state of the page, and `downloaded` for the file that an action saves. */
async function openInFirefox(t, address) {
  const folder = temporaryFolder(t);
  const extraPrefsFirefox = { "browser.download.dir": folder, "browser.download.folderList": 2, "browser.download.alwaysOpenPanel": false };
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: findFirefox(), timeout: PATIENCE_MS, extraPrefsFirefox });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  await page.setViewport({ width: 1280, height: 720 });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  const reach = async (state) => {
    await page.waitForSelector(`html:is([data-state=${state}], [data-state=error]):not([data-busy])`);
    assert.equal(await page.$eval("html", (html) => html.dataset.state), state, await page.$eval("body", (body) => body.innerText));
  };
  const downloaded = async (ending) => {
    for (const until = Date.now() + PATIENCE_MS; Date.now() < until; await setTimeout(100)) {
      const names = readdirSync(folder);
      const path = names.filter((name) => name.endsWith(ending)).map((name) => join(folder, name))[0];
      if (path && statSync(path).size > 0 && !names.some((name) => name.endsWith(".part"))) return path;
    }
    assert.fail(`no ${ending} file was saved`);
  };
  await page.goto(address);
  return { page, problems, reach, downloaded, query: (sql) => page.evaluate((sql) => tracedrop.query(sql), sql) };
}

for (const [form, address] of Object.entries(FORMS)) {
  test(`in Firefox ${form} opens files, draws them, answers queries and shows every page`, async (t) => {
    const { page, problems, reach, query } = await openInFirefox(t, await address(t));
    await reach("empty");
    await page.click("[aria-label='Open example: Application traces']");
    await reach("ready");
    const colours = await page.$eval("#timeline-canvas", (canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return new Set(new Uint32Array(data.buffer)).size;
    });
    assert.ok(colours > 10, `the timeline has ${colours} colours`);
    mkdirSync(join(root, "test-results"), { recursive: true });
    await page.screenshot({ path: join(root, "test-results/firefox.png") });
    await page.click("[aria-label='Close all']");
    await reach("empty");

    await (await page.$("#open-files")).uploadFile(largeTrace(t, "streamed"));
    await reach("ready");
    assert.deepEqual(await query(TOTALS_QUERY), [LARGE_TRACE_TOTALS]);
    await page.click("[aria-label='Close all']");
    await reach("empty");

    // Text, a database that is read in place, and one that is first unpacked.
    const files = ["small/chrome.json", "small/akita.sqlite3", "mindie-tiny/profiler.db.gz", "hotspots/zstd.perf.data"];
    await (await page.$("#open-files")).uploadFile(...files.map(fixture));
    await reach("ready");
    assert.deepEqual(await query("select dur from slice where name = 'paint'"), [{ dur: 30_000 }]);
    assert.deepEqual(await query("select count(*) as n from akita.trace"), [{ n: 7 }]);
    assert.deepEqual(await query("select count(*) as n from source where role = 'events'"), [{ n: files.length }]);
    for (const tab of await page.$$("[aria-label=Pages] [role=tab]")) {
      await tab.click();
      await reach("ready");
    }
    assert.deepEqual([await page.$$eval("[role=alert]", (alerts) => alerts.map((it) => it.innerText)), problems], [[], []]);
  });
}

test("in Firefox a view is saved as pictures, and as a page that opens again", async (t) => {
  const { page, problems, reach, query, downloaded } = await openInFirefox(t, await FORMS["the single file"]());
  const exportAs = async (item) => {
    await page.locator(".top-bar ::-p-text(Export)").click();
    await page.locator(`[role=menu] ::-p-text(${item})`).click();
  };
  await reach("empty");
  await (await page.$("#open-files")).uploadFile(fixture("small/chrome.json"));
  await reach("ready");

  await exportAs("Timeline as SVG");
  assert.match(readFileSync(await downloaded(".svg"), "utf8"), />paint</);
  await exportAs("This view as PNG");
  const png = [...readFileSync(await downloaded(".png"))];
  const colours = await page.evaluate(async (png) => {
    const picture = await createImageBitmap(new Blob([new Uint8Array(png)]));
    const pen = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    pen.drawImage(picture, 0, 0);
    return new Set(new Uint32Array(pen.getImageData(0, 0, picture.width, picture.height).data.buffer)).size;
  }, png);
  assert.ok(colours > 100, `the picture has ${colours} colours`);

  await exportAs("Save as HTML");
  await page.locator("dialog .primary").click();
  await page.goto(pathToFileURL(await downloaded(".html")).href);
  await reach("ready");
  assert.deepEqual([await query("select dur from slice where name = 'paint'"), problems], [[{ dur: 30_000 }], []]);
});

test("in Firefox several large files are decoded by the pool of workers", async (t) => {
  const { page, problems, reach, query } = await openInFirefox(t, pathToFileURL(join(root, "pkg/tracedrop.html")).href);
  await reach("empty");
  await (await page.$("#open-files")).uploadFile(largeTrace(t, "one"), largeTrace(t, "two"));
  await reach("ready");
  assert.deepEqual(await query(`${TOTALS_QUERY} group by run_id`), [LARGE_TRACE_TOTALS, LARGE_TRACE_TOTALS]);
  assert.deepEqual(problems, []);
});
