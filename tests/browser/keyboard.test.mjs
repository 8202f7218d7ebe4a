import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./harness.mjs";

const MOST_STOPS = 80;

/** Presses Tab until `target` has the focus. */
async function tabTo(page, target, key = "Tab") {
  for (let stop = 0; stop < MOST_STOPS; stop++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press(key);
  }
  assert.fail(`${key} does not lead to ${target}`);
}

test("the main path needs no pointer", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  const press = async (key) => {
    await page.keyboard.press(key);
    await app.settled();
  };
  const currentTab = page.getByRole("tablist", { name: "Pages" }).getByRole("tab", { selected: true });

  await tabTo(page, page.getByRole("button", { name: "Open example: Application traces" }));
  assert.equal(await app.load(() => page.keyboard.press("Enter")), "ready");

  const [{ name, parent }] = await app.query(
    "select own.name, parent.name as parent from slice own join slice parent on parent.id = own.parent_id where own.name like 'run_downloads%'",
  );
  await press("/");
  await page.keyboard.type(name);
  await app.settled();
  await press("Enter");
  await page.getByRole("heading", { name }).waitFor();
  await press("Escape");
  await press("ArrowUp");
  await page.getByRole("heading", { name: parent }).waitFor();

  await tabTo(page, currentTab, "Shift+Tab");
  for (let turn = 0; turn < 12 && (await currentTab.innerText()) !== "SQL"; turn++) await press("ArrowRight");
  await tabTo(page, page.locator("textarea:visible"));
  await press("Control+a");
  await page.keyboard.type("select 6 * 7 as answer");
  await press("Control+Enter");
  await page.getByRole("gridcell", { name: "42" }).waitFor();
  await tabTo(page, page.getByRole("grid"));

  await tabTo(page, page.getByRole("button", { name: "Close all" }), "Shift+Tab");
  await page.keyboard.press("Enter");
  await page.waitForSelector("html[data-state=empty]");
});
