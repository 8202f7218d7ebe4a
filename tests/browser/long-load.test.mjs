// A load that takes seconds: its preview, and cancelling it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { markers, notes } from "./exports.mjs";
import { openPage } from "./harness.mjs";
import { Timeline } from "./timeline.mjs";

const EVENTS_IN_PIECE = 10_000;
const PIECES = 1500;

/** Starts to open a file of one small piece many times over, which takes little memory and seconds to read. */
function startLongLoad(page) {
  return page.evaluate(
    ([events, pieces]) => {
      const padding = " ".repeat(200);
      const lines = Array.from({ length: events }, (_, ts) => `{"ph":"i","name":"tick","ts":${ts}},${padding}\n`);
      const piece = new Blob(lines);
      window.opening = tracedrop.open([new File(["[", ...Array(pieces).fill(piece)], "long.json")]).catch(String);
    },
    [EVENTS_IN_PIECE, PIECES],
  );
}

test("a long load shows its beginning, and answers only when it has everything", async (t) => {
  const app = await openPage(t);
  await startLongLoad(app.page);
  await app.page.getByText("Only its beginning is shown so far").waitFor();
  assert.equal(await app.state(), "loading");
  assert.ok(await app.page.getByRole("tab", { name: "Timeline" }).isVisible());
  assert.deepEqual(await app.query("select count(*) as n from slice"), [{ n: EVENTS_IN_PIECE * PIECES }]);
  await app.expectState("ready");
});

test("cancelling takes the preview away too", async (t) => {
  const app = await openPage(t);
  await startLongLoad(app.page);
  await app.page.getByText("Only its beginning is shown so far").waitFor();
  await app.page.getByRole("button", { name: "Cancel" }).first().click();
  assert.match(await app.page.evaluate(() => window.opening), /cancelled/);
  await app.page.waitForSelector("html[data-state=empty]", { state: "attached" });
  assert.deepEqual(await app.query("select count(*) as n from source"), [{ n: 0 }]);
});

test("a note and a marker that are made on the preview stay, also if the load is cancelled and tried again", async (t) => {
  const app = await openPage(t);
  const timeline = new Timeline(app);
  await startLongLoad(app.page);
  await app.page.getByText("Only its beginning is shown so far").waitFor();
  await notes(app, "seen early");
  await app.tab("Timeline");
  await (await timeline.panel("Markers")).getByRole("button", { name: "Add marker" }).click();
  await app.page.keyboard.press("Escape");
  const early = await markers(timeline);
  await app.page.getByRole("button", { name: "Cancel" }).first().click();
  await app.page.waitForSelector("html[data-state=empty]", { state: "attached" });

  await startLongLoad(app.page);
  await app.page.waitForSelector("html[data-state=ready]", { state: "attached", timeout: 300_000 });
  assert.equal(early.length, 1);
  assert.deepEqual([await notes(app), await markers(timeline)], ["seen early", early]);
});
