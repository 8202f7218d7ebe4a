// Takes the manual's pictures from the built page and command. It needs pngquant and cwebp.
//
//   node --test docs/images/take.mjs
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { exportItem } from "../../tests/browser/exports.mjs";
import { fixture, openPage, root } from "../../tests/browser/harness.mjs";

const VIEWPORT = { width: 1280, height: 720 };
/** Every picture is inside tracedrop.html, where the whole manual may take 0.6 MB. */
const COLOURS = "48";
/** For pictures that are mostly text. */
const SMALL = { viewport: { width: 960, height: 420 }, colours: "24" };
const COMMAND = process.env.TRACEDROP_CLI ?? join(root, "target/release/tracedrop");

const firstRow = (page) => page.locator("main [role=grid]:visible [aria-rowindex], main [role=treegrid]:visible [aria-rowindex]").first();

/** Each picture's name, with its example or its fixtures, its page, what to do there, and its size. */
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
    { colours: SMALL.colours },
  ],
  serving: ["LLM serving", "Serving"],
  gpu: ["GPU and NPU", "GPU", (app) => app.tab("Ranks")],
  scheduling: ["Scheduling", "Scheduling"],
  mesh: ["Mesh networks", "Mesh"],
  compare: ["Before and after", "Compare", undefined, { colours: SMALL.colours }],
  curves: ["LLM serving", "Curves"],
  traces: [["spans/shop.otlp.jsonl"], "Traces", undefined, { ...SMALL, viewport: { width: 960, height: 560 } }],
  languages: [["languages/go/cpu.pb.gz"], "Hotspots", (app) => app.tab("Bottom-up"), { ...SMALL, viewport: { width: 1120, height: 340 } }],
  sql: [
    "Application traces",
    "SQL",
    async ({ page }) => {
      const editor = page.getByRole("textbox", { name: "Query" });
      await editor.fill("SELECT name, count(*) AS calls, sum(self_dur) AS self_ns\nFROM slice GROUP BY name ORDER BY self_ns DESC LIMIT 4");
      await editor.press("Control+Enter");
    },
    SMALL,
  ],
  tables: [
    "Scheduling",
    "Scheduling",
    async (app) => {
      await app.tab("Threads");
      await app.page.getByRole("button", { name: "Filter", exact: true }).filter({ visible: true }).click();
      await app.page.getByRole("grid", { name: "Threads" }).getByPlaceholder("> 1 ms").nth(3).fill(">200 ms");
    },
    { ...SMALL, viewport: { width: 960, height: 380 } },
  ],
  sharing: ["CPU hotspots", "Hotspots", async (app) => (await exportItem(app, "Save as HTML")).click(), { ...SMALL, viewport: VIEWPORT, part: "dialog[open]" }],
};

async function save(name, shown, colours) {
  const png = join(root, `test-results/manual-${name}.png`);
  await shown.screenshot({ path: png, caret: "initial" });
  execFileSync("pngquant", ["--nofs", "--force", "--output", png, colours, png]);
  execFileSync("cwebp", ["-quiet", "-z", "9", png, "-o", join(root, `docs/images/${name}.webp`)]);
}

for (const [name, [input, tab, act, { viewport = VIEWPORT, colours = COLOURS, part } = {}]] of Object.entries(PICTURES)) {
  test(name, async (t) => {
    const app = await openPage(t, { viewport });
    const example = () => app.page.getByRole("button", { name: `Open example: ${input}` }).click();
    assert.equal(await (Array.isArray(input) ? app.tryOpen(...input.map(fixture)) : app.load(example)), "ready");
    await app.tab(tab);
    await app.settled();
    await act?.(app);
    await app.page.mouse.move(0, 0);
    await app.settled();
    await save(name, part ? app.page.locator(part) : app.page, colours);
  });
}

test("cli", async (t) => {
  const options = ["report", "cpu.pb.gz", "--rows", "4"];
  const report = execFileSync(COMMAND, options, { cwd: fixture("languages/go"), encoding: "utf8" });
  const page = await (await openPage(t)).page.context().newPage();
  await page.setContent('<pre style="width: 900px; padding: 12px; white-space: pre-wrap; background: #1d2026; color: #e4e6ea"></pre>');
  await page.locator("pre").evaluate((pre, text) => (pre.textContent = text), `$ tracedrop ${options.join(" ")}\n${report}`);
  await save("cli", page.locator("pre"), "8");
});
