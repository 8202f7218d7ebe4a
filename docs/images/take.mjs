// Takes the manual's pictures from the examples in the built page. It needs pngquant and cwebp.
//
//   node --test docs/images/take.mjs
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { openPage, root } from "../../tests/browser/harness.mjs";

const VIEWPORT = { width: 1280, height: 720 };
/** Every picture is inside tracedrop.html, where the whole manual may take 0.6 MB. */
const COLOURS = "96";

const firstRow = (page) => page.locator("main [role=grid]:visible [aria-rowindex], main [role=treegrid]:visible [aria-rowindex]").first();

/** Each picture's name, with its example, its page, and what to do there. */
const PICTURES = {
  overview: ["GPU and NPU", "Overview"],
  timeline: ["Application traces", "Timeline", ({ page }) => page.mouse.click(640, 210)],
  details: [
    "Application traces",
    "Timeline",
    async ({ page }) => {
      await page.mouse.move(500, 220);
      await page.mouse.down();
      await page.mouse.move(900, 400, { steps: 4 });
      await page.mouse.up();
    },
  ],
  "flame-graph": ["Application traces", "Flame graph"],
  hotspots: [
    "CPU hotspots",
    "Hotspots",
    async (app) => {
      await app.tab("Bottom-up");
      await firstRow(app.page).dblclick();
    },
  ],
  serving: ["LLM serving", "Serving"],
  gpu: ["GPU and NPU", "GPU", (app) => app.tab("Ranks")],
  scheduling: ["Scheduling", "Scheduling"],
  mesh: ["Mesh networks", "Mesh"],
  compare: ["Before and after", "Compare"],
  curves: ["LLM serving", "Curves"],
};

for (const [name, [example, tab, act]] of Object.entries(PICTURES)) {
  test(name, async (t) => {
    const app = await openPage(t, { viewport: VIEWPORT });
    const button = app.page.getByRole("button", { name: `Open example: ${example}` });
    assert.equal(await app.load(() => button.click()), "ready");
    await app.tab(tab);
    await app.settled();
    await act?.(app);
    await app.page.mouse.move(0, 0);
    await app.settled();
    const png = await app.screenshot(`manual-${name}`);
    execFileSync("pngquant", ["--nofs", "--force", "--output", png, COLOURS, png]);
    execFileSync("cwebp", ["-quiet", "-z", "9", png, "-o", join(root, `docs/images/${name}.webp`)]);
  });
}
