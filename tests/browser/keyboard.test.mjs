import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./harness.mjs";
import { openTimeline, span } from "./timeline.mjs";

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

test("many tracks are one stop for Tab, and G goes to a table", async (t) => {
  const timeline = await openTimeline(t, Array.from({ length: 40 }, (_, tid) => span("step", tid, 0, 1000)));
  const { page } = timeline;
  assert.equal(await page.locator(".track-header:has(button:not([tabindex='-1']))").count(), 1);
  await timeline.press("/", "s");
  await timeline.button("List the hits").click();
  await page.getByRole("gridcell").first().waitFor();
  await timeline.press("/", "Escape", "g");
  assert.equal(await page.locator("[role=columnheader] :focus").innerText(), "Name");
});

test("Esc closes the list of keys and leaves the selection", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(250, "main", 1);
  await timeline.press("?");
  await timeline.page.getByText("Go to a table").waitFor();
  await timeline.press("Escape");
  assert.deepEqual([await timeline.page.locator(":popover-open").count(), await timeline.selected()], [0, "parse at 100 µs"]);
});
