// Visits every page: nothing is requested, nothing is inaccessible, and text from files stays text.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import axe from "axe-core";
import { file, fixture, openPage } from "./harness.mjs";
import { eachExample, tour } from "./tour.mjs";

/** What axe finds serious in the theme that is showing, and then of the colours in the other. */
function violations(page) {
  return page.evaluate(async () => {
    const switchTheme = async () => {
      document.querySelector("[aria-label='Switch between light and dark']").click();
      await Promise.allSettled(document.getAnimations().map((animation) => animation.finished));
    };
    const check = async (options) => {
      const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false, ...options });
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const { theme } = document.documentElement.dataset;
      return serious.flatMap(({ id, nodes }) =>
        nodes.slice(0, 3).map((node) => `${id}, ${theme}: ${node.html.slice(0, 150)} ${node.any[0]?.message ?? ""}`),
      );
    };
    const found = await check({});
    await switchTheme();
    found.push(...(await check({ runOnly: "color-contrast" })));
    await switchTheme();
    return found;
  });
}

test("no page of any example makes a request, or has a serious fault of accessibility", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  const [requests, faults] = [[], new Map()];
  page.context().on("request", (request) => /^(blob|data):/.test(request.url()) || requests.push(request.url()));
  await page.evaluate(axe.source);
  const inspect = async (place) => {
    for (const fault of await violations(page)) faults.has(fault) || faults.set(fault, place);
  };
  await inspect("the empty page");
  await eachExample(app, (title) => tour(app, (name) => inspect(`${title}, ${name}`)));
  assert.deepEqual(requests, []);
  assert.deepEqual([...faults].map(([fault, place]) => `${place}: ${fault}`), []);
});

/** It leaves an attribute or an element if it is taken as HTML, and needs no escape in JSON, CSV or folded stacks. */
const MARKUP = "'><i-x data-x=1>&lt</i-x>";

function marked(path, ...words) {
  const bytes = readFileSync(fixture(path));
  const text = String(path.endsWith(".gz") ? gunzipSync(bytes) : bytes);
  return file(
    `<i-x>${path.replaceAll("/", "-")}`,
    words.reduce((text, word) => text.replaceAll(word, word + MARKUP), text),
  );
}

const MARKED = {
  "a trace and a table": [
    marked("small/chrome.json", "main", "frame", "paint", "heap", "used", "fetch", "post", "run", "a.js"),
    marked("small/latency.csv", "request", "latency_ms"),
    file("<i-x>.json", `{"traceEvents":[{"ph":"${MARKUP}"},{"ph":"X","name":"a","ts":0,"dur":9,"args":{"${MARKUP}":"${MARKUP}"}}]}`),
    file("<i-x>.txt", MARKUP),
  ],
  "a database": [fixture("sqlite/markup.db")],
  "a profile": [marked("hotspots/slow.perf-script-full.txt.gz", "hit_sphere", "render-slow", "cpu-clock")],
  "a scheduler trace": [marked("small/ftrace.txt", "worker", "draw", "queue")],
  "a mesh": [marked("mesh/window/tasks.csv", "FlushReq", "ends-before")],
  "a serving capture": [marked("mindie-tiny/chrome_tracing.json.gz", "node-d", "Decode")],
};

for (const [what, files] of Object.entries(MARKED)) {
  test(`markup in ${what} stays text on every page`, async (t) => {
    const app = await openPage(t);
    const { page } = app;
    await app.open(...files);
    let isShown = false;
    await tour(app, async (name) => {
      if (name === "Timeline") {
        await page.evaluate(() => document.activeElement.blur());
        await page.keyboard.press("Enter");
        await app.settled();
      }
      assert.equal(await page.locator("i-x, [data-x]").count(), 0, name);
      isShown ||= (await page.locator("main").innerText()).includes("<i-x");
    });
    assert.ok(isShown);
  });
}
