// Every page of every example, at three widths. The pictures are left in test-results/layout/ to be looked at.
import assert from "node:assert/strict";
import { test } from "node:test";
import { file, openPage, trace } from "./harness.mjs";
import { layoutFaults } from "./layout.mjs";
import { openSql } from "./sql-page.mjs";
import { eachExample, tour } from "./tour.mjs";

const WINDOWS = [
  { viewport: { width: 720, height: 720 }, colorScheme: "light" },
  { viewport: { width: 1024, height: 720 }, colorScheme: "dark" },
  { viewport: { width: 1920, height: 1080 }, colorScheme: "light" },
];

for (const options of WINDOWS) {
  const { width } = options.viewport;
  test(`at ${width} px no page cuts a number or overlaps its controls`, async (t) => {
    const app = await openPage(t, options);
    const faults = new Map();
    const inspect = async (place) => {
      for (const fault of await app.page.evaluate(layoutFaults)) faults.has(fault) || faults.set(fault, place);
      await app.screenshot(`layout/${width} ${place}`.replaceAll(/ \/ |, | /g, "-"));
    };
    await inspect("the empty page");
    await eachExample(app, (title) =>
      tour(app, async (name) => {
        // The details pane has something to show once a slice and its time are selected.
        const keys = { "Timeline / Slice Detail": ["Enter"], "Timeline / Slice List": ["r"], "Timeline / Find": ["Escape"] };
        for (const key of keys[name] ?? []) {
          await app.page.evaluate(() => document.activeElement.blur());
          await app.page.keyboard.press(key);
          await app.settled();
        }
        await inspect(`${title}, ${name}`);
      }),
    );
    assert.deepEqual([...faults].map(([fault, place]) => `${place}: ${fault}`), []);
  });
}

test("a table cuts no long number, total or date, and the check notices when the user does", async (t) => {
  const stamps = ["2025-01-09 15:48:04:123456", "2025-01-09 15:48:04:888888"];
  const rows = stamps.map((stamp) => ["a name that is long enough to be squeezed".repeat(3), stamp, stamp, 8888888888888].join());
  const table = file("t.csv", ["name,start_datetime,end_datetime,n", ...rows].join("\n"));
  const { page, grid, run } = await openSql(t, trace([{ ph: "X", name: "a", ts: 1.7e15, dur: 1 }]), table);
  await page.setViewportSize({ width: 900, height: 720 });
  await run("select 1000000 n, max(ts) t from slice");
  assert.deepEqual(await page.evaluate(layoutFaults), []);
  await run("select * from t.t");
  await grid.getByText(stamps[1]).first().waitFor();
  assert.deepEqual(await page.evaluate(layoutFaults), []);
  await grid.getByRole("button", { name: "start_datetime" }).press("Shift+ArrowLeft");
  assert.deepEqual(await page.evaluate(layoutFaults), stamps.map((stamp) => `${stamp} is cut in “${stamp}”`));
});
