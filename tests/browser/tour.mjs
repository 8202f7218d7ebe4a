// Walks through the pages, for the tests that look at every one.
import assert from "node:assert/strict";

/** Shows each page, and each tab within it, and calls `visit` with its name. */
export async function tour(app, visit) {
  const { page } = app;
  for (const tab of await page.getByRole("tablist", { name: "Pages" }).getByRole("tab").all()) {
    const name = await tab.innerText();
    await tab.click();
    await app.settled();
    await visit(name);
    const inner = page.locator("main [role=tab]:visible");
    for (let at = 0; at < (await inner.count()); at++) {
      if ((await inner.nth(at).getAttribute("aria-selected")) === "true") continue;
      const innerName = await inner.nth(at).innerText();
      await inner.nth(at).click();
      await app.settled();
      await visit(`${name} / ${innerName}`);
    }
  }
}

/** Opens each example in turn, and calls `visit` with its title. */
export async function eachExample(app, visit) {
  const { page } = app;
  const examples = await page.getByRole("button", { name: "Open example" }).all();
  assert.ok(examples.length >= 3);
  for (const example of examples) {
    const title = (await example.getAttribute("aria-label")).replace("Open example: ", "");
    assert.equal(await app.load(() => example.click()), "ready");
    await visit(title);
    await page.getByRole("button", { name: "Close all" }).click();
    await page.waitForSelector("html[data-state=empty]");
  }
}
