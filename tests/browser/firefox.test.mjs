// The main path in Firefox, which Playwright drives only in a build of its own.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { findFirefox } from "./firefox.mjs";
import { fixture, root } from "./harness.mjs";
import { LARGE_TRACE_TOTALS, TOTALS_QUERY, largeTrace } from "./large-trace.mjs";
import { hostFolder } from "./static-host.mjs";

const PATIENCE_MS = 120_000;

const FORMS = {
  "the single file": async () => pathToFileURL(join(root, "pkg/tracedrop.html")).href,
  "the site": async (t) => {
    const host = await hostFolder(join(root, "pkg"));
    t.after(host.close);
    return `${host.origin}/site/`;
  },
};

for (const [form, address] of Object.entries(FORMS)) {
  test(`in Firefox ${form} opens files, draws them, answers queries and shows every page`, async (t) => {
    const browser = await puppeteer.launch({ browser: "firefox", executablePath: findFirefox(), timeout: PATIENCE_MS });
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
    const query = (sql) => page.evaluate((sql) => tracedrop.query(sql), sql);

    await page.goto(await address(t));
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
