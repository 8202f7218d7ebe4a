// The state of the pages beside the timeline, in saved pages and links.
import assert from "node:assert/strict";
import { test } from "node:test";
import { reopen as reopenFile, savePage } from "./exports.mjs";
import { file, fixture, openPage, trace } from "./harness.mjs";
import { Timeline, eventually, span, viewIn } from "./timeline.mjs";

const tab = (app, name) => app.page.getByRole("tab", { name, exact: true }).click();
const press = (app, name) => app.page.getByRole("button", { name, exact: true }).click();
const reopen = async (t, app) => reopenFile(t, await savePage(t, app));
const controls = ({ page }) => viewIn(page).controls;
const follow = ({ page }, view) => page.evaluate((hash) => (location.hash = hash), `view=${encodeURIComponent(JSON.stringify(view))}`);

async function openExample(t, name) {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: `Open example: ${name}` }).click());
  return app;
}

/** The text of the page in front, with the values of its fields and lists. */
async function look(app) {
  await app.settled();
  const page = app.page.locator(".page:not([hidden])");
  const values = await page.locator(":is(input, select):visible").evaluateAll((fields) => fields.map((field) => [field.value, field.checked]));
  return [await page.innerText(), values];
}

async function expectSameWhenReopened(t, app) {
  const before = await look(app);
  const saved = await reopen(t, app);
  await eventually(() => look(saved), before);
  return saved;
}

test("a flame graph keeps its shape and zoom, also through a page that never showed it", async (t) => {
  const app = await openPage(t);
  await app.open(trace([span("main", 1, 0, 100), span("parse", 1, 5, 60)]));
  await tab(app, "Flame graph");
  await press(app, "Inverted");
  await app.settled();
  await app.page.getByRole("img", { name: "Flame graph" }).click({ position: { x: 100, y: 55 } });
  const path = ["frame", "parse", "", "frame", "main", ""];
  const expected = { "flame.shape": ["inverted"], "flame.zoom": path, "flame.selected": path };
  await eventually(() => controls(app), expected);
  await tab(app, "Timeline");

  const saved = await reopen(t, await reopen(t, app));
  await tab(saved, "Flame graph");
  const crumbs = saved.page.getByRole("navigation", { name: "Zoom" }).getByRole("button");
  await eventually(() => crumbs.allInnerTexts(), ["All", "parse", "main"]);
});

test("the Mesh page keeps its filter, counting, pins and camera", async (t) => {
  const app = await openExample(t, "Mesh networks");
  await app.page.getByRole("grid", { name: "Links by load" }).getByText("[1][1] → [0][1]").dblclick();
  await app.page.getByRole("group", { name: "Legend" }).getByRole("button", { name: "Write" }).click();
  await app.page.getByLabel("As recorded").check();
  await press(app, "Zoom in (+)");
  await eventually(() => controls(app)?.["mesh.camera"]?.length, 3);
  const { "mesh.camera": camera, ...rest } = controls(app);
  const expected = { "mesh.counting": ["recorded"], "mesh.hidden": ["Group", "Write"], "mesh.pins": ["0 1 1 1"], "mesh.tab": ["Pinned"] };
  assert.deepEqual(rest, { ...expected, "mesh.marked": ["0 1 1 1"] });
  const saved = await expectSameWhenReopened(t, app);
  await eventually(() => controls(saved)?.["mesh.camera"], camera);

  const nonsense = { "mesh.pins": ["900 900", "900 900", "0 0 5 5", "99 9 99 10"], "mesh.camera": ["NaN", "1", "1"], "mesh.tab": ["Pinned"] };
  await follow(saved, { version: 1, controls: nonsense });
  await eventually(() => saved.page.locator(".mesh-card strong").allInnerTexts(), ["Link [99][9] → [99][10]", "Switch [900][900]"]);
  await saved.settled();
});

test("the Compare page keeps its sides and its measure", async (t) => {
  const app = await openExample(t, "Before and after");
  await press(app, "Swap before and after");
  await press(app, "Normalise");
  await app.page.getByRole("combobox", { name: "Measure" }).selectOption({ index: 1 });
  await expectSameWhenReopened(t, app);

  const halves = await openPage(t);
  await halves.open(trace([span("step", 1, 1000, 100), span("old", 1, 1000, 60)]));
  await tab(halves, "Compare");
  await press(halves, "Start with its two halves");
  await eventually(() => controls(halves)?.["compare.after"]?.slice(-2), ["1050000", "1100000"]);
  await expectSameWhenReopened(t, halves);
});

test("the Serving page keeps its tab, target and request", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("vllm-tiny/chrome_tracing.json.gz"));
  await tab(app, "Serving");
  await app.page.getByRole("textbox", { name: "TTFT target" }).fill("40");
  await tab(app, "Requests");
  await app.page.getByRole("grid", { name: "Requests" }).getByRole("gridcell").first().click();
  const account = (app) => app.page.getByRole("region", { name: "Request", exact: true }).filter({ visible: true }).innerText();
  const [before, saved] = [await account(app), await reopen(t, app)];
  assert.equal(await account(saved), before);
  await saved.page.getByRole("tab", { name: "Requests", selected: true }).waitFor();
  assert.equal(await saved.page.getByRole("textbox", { name: "TTFT target" }).inputValue(), "40");
});

test("a finding leads to its wait, which the Scheduling page keeps", async (t) => {
  const app = await openExample(t, "Scheduling");
  await tab(app, "Overview");
  const finding = app.page.getByRole("list", { name: "Findings" }).getByRole("listitem").filter({ hasText: "for a CPU" }).first();
  const [, thread, longest] = (await finding.innerText()).match(/^(.+) waited[^]*delays was ([\d.]+ ms)/m);
  await finding.getByRole("button", { name: "Open in Scheduling" }).click();
  const story = app.page.getByRole("region", { name: "The wait" });
  await story.getByRole("heading", { name: thread }).waitFor();
  assert.match(await story.innerText(), new RegExp(`Delay\\s+${longest}`));
  await app.page.getByRole("combobox", { name: "Measure" }).selectOption("Off-CPU waits");
  await expectSameWhenReopened(t, app);
});

test("pins outlast a richer file of the same run", async (t) => {
  const mesh = await openPage(t);
  await mesh.open(fixture("mesh/corners/meshmetrics.tar.gz"));
  await mesh.page.getByRole("grid", { name: "Links by load" }).getByText("[0][1] → [1][1]").dblclick();
  await mesh.open(fixture("mesh/corners/tasks.csv"));
  await mesh.page.getByText("Exact, from tasks").waitFor();
  assert.deepEqual(await mesh.page.locator(".mesh-card strong").allInnerTexts(), ["Link [0][1] → [1][1]"]);

  const line = (time, prev, next) =>
    `t${prev}-${prev} [000] d..2. 1.${time}: sched_switch: prev_comm=t${prev} prev_pid=${prev} prev_prio=120 prev_state=S ==> next_comm=t${next} next_pid=${next} next_prio=120\n`;
  const text = (digits) => line(`000010${digits}`, 7, 8) + line(`000020${digits}`, 8, 9) + line(`000030${digits}`, 9, 7);
  const app = await openPage(t);
  await app.open(file("coarse.txt", text("")));
  await tab(app, "Timeline");
  const timeline = new Timeline(app);
  await timeline.choose("t8", "Pin to top");
  const pinned = await timeline.titles();
  assert.match(pinned[0], /t8/);
  await app.open(file("fine.txt", text("001")));
  assert.deepEqual(await app.query("select id, name from run"), [{ id: 0, name: "fine.txt" }]);
  assert.deepEqual(await timeline.titles(), pinned);
});
