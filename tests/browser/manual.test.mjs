// The manual, as the page's help opens it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { reopen, savePage } from "./exports.mjs";
import { FORMS, openPage, root, trace } from "./harness.mjs";
import { hostFolder } from "./static-host.mjs";
import { eachExample } from "./tour.mjs";

const ONE_SLICE = trace([{ ph: "X", name: "a", ts: 0, dur: 5 }]);

/** Follows a link, and returns the tab that it opens. */
async function tabOpenedBy(page, name) {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), page.getByRole("link", { name }).click()]);
  await tab.getByRole("navigation", { name: "Contents" }).waitFor();
  return tab;
}

/** Waits until this heading is near the top of the window. */
async function expectAtTop(tab, name) {
  const heading = await tab.getByRole("heading", { name, exact: true }).first().elementHandle();
  await tab.waitForFunction((heading) => Math.abs(heading.getBoundingClientRect().top) < 100, heading);
}

for (const [form, address] of Object.entries(FORMS)) {
  test(`${form} opens the guide to the page in front, with its pictures, style and links`, async (t) => {
    const app = await openPage(t, { url: await address(t) });
    await app.open(ONE_SLICE);
    await app.tab("Flame graph");
    await app.page.keyboard.press("?");
    const manual = await tabOpenedBy(app.page, "Guide to Flame graph");
    await expectAtTop(manual, "Flame graph");

    assert.equal(await manual.locator("nav").evaluate((nav) => getComputedStyle(nav).position), "fixed");
    const widths = await manual.evaluate(() => [...document.images].map((image) => image.naturalWidth));
    assert.ok(widths.length > 0 && !widths.includes(0), `the pictures are ${widths} wide`);
    const links = await manual.$$eval("a[href^='#']", (links) => links.map((link) => link.getAttribute("href").slice(1)));
    assert.deepEqual(await manual.evaluate((ids) => ids.filter((id) => !document.getElementById(id)), links), []);

    await manual.locator("#flame-graph a[href='#hotspots.choosing-samples']").first().click();
    await expectAtTop(manual, "Choosing samples");
    await manual.goBack();
    await manual.waitForFunction(() => document.elementFromPoint(640, 360).closest("article")?.id === "flame-graph");
    await manual.reload();
    await expectAtTop(manual, "Flame graph");
  });
}

test("after one visit, the site's manual opens with its host gone", async (t) => {
  const host = await hostFolder(join(root, "pkg/site"));
  const app = await openPage(t, { url: `${host.origin}/` });
  await app.page.waitForFunction(() => navigator.serviceWorker.controller);
  host.close();
  await app.reload();
  await expectAtTop(await tabOpenedBy(app.page, "All formats"), "Formats");
});

test("every page of every example has a guide", async (t) => {
  const app = await openPage(t, { offline: true });
  const { page } = app;
  const seen = new Set();
  await eachExample(app, async () => {
    for (const name of await page.getByRole("tablist", { name: "Pages" }).getByRole("tab").allInnerTexts()) {
      if (seen.has(name)) continue;
      seen.add(name);
      await app.tab(name);
      await page.getByRole("button", { name: "Help" }).click();
      const manual = await tabOpenedBy(page, `Guide to ${name}`);
      await manual.locator("article:target").waitFor();
      await manual.close();
      await page.keyboard.press("Escape");
    }
  });
});

test("a saved page neither holds the manual nor offers it", async (t) => {
  const app = await openPage(t);
  await app.open(ONE_SLICE);
  const path = await savePage(t, app);
  const holdsManual = (path) => readFileSync(path, "utf8").includes('data-asset="manual.html"');
  assert.deepEqual([join(root, "pkg/tracedrop.html"), path].map(holdsManual), [true, false]);
  const { page } = await reopen(t, path);
  await page.getByRole("button", { name: "Help" }).click();
  assert.deepEqual(await page.getByRole("dialog", { name: "Help" }).locator("a, button").allInnerTexts(), ["Licences"]);
});
