import assert from "node:assert/strict";
import { test } from "node:test";
import { corpus, file, fixture, needsCorpus, openPage } from "./harness.mjs";
import { eventually } from "./timeline.mjs";

/** The chart's margins, in pixels. */
const [LEFT, RIGHT] = [64, 16];

class MeshPage {
  constructor(app) {
    this.app = app;
    this.page = app.page;
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** The first rows of a table, each as its cells. */
  rows(name, count) {
    const rows = this.page.getByRole("grid", { name }).locator(".grid-rows [role=row]");
    const cells = (rows, count) => rows.slice(0, count).map((row) => [...row.children].map((cell) => cell.textContent));
    return rows.evaluateAll(cells, count);
  }

  expectRows(name, expected) {
    return eventually(() => this.rows(name, expected.length), expected);
  }

  async frames() {
    return (await this.page.getByLabel("Selected frames").innerText()).split(" · ")[0];
  }

  /** Drags from the middle of one frame to that of another, on a time bar of `count` frames. */
  async brush(first, last, count) {
    const box = await this.page.locator(".mesh-time .chart-overlay").boundingBox();
    const x = (frame) => box.x + LEFT + ((box.width - LEFT - RIGHT) * (frame + 0.5)) / count;
    await this.page.mouse.move(x(first), box.y + 40);
    await this.page.mouse.down();
    await this.page.mouse.move(x(last), box.y + 40, { steps: 4 });
    await this.page.mouse.up();
  }
}

async function openMesh(t, ...inputs) {
  const app = await openPage(t);
  if (inputs.length) await app.open(...inputs);
  else await app.load(() => app.page.getByRole("button", { name: /Mesh networks/ }).click());
  await app.expectState("ready");
  return new MeshPage(app);
}

// The example's figures are from an independent count of its tasks.
test("brushing and filtering find the hottest link, and a pin shows who causes it", async (t) => {
  const mesh = await openMesh(t);
  await mesh.expectRows("Links by load", [["[1][1] → [0][1]", "1,912", "21.2%"]]);
  await mesh.brush(3, 5, 9);
  assert.equal(await mesh.frames(), "Frames 3–5");
  await mesh.expectRows("Links by load", [
    ["[1][1] → [0][1]", "1,255", "41.8%"],
    ["[2][1] → [1][1]", "1,189", "39.6%"],
  ]);

  await mesh.page.getByRole("group", { name: "Legend" }).getByRole("button", { name: "Read" }).click();
  await mesh.expectRows("Links by load", [["[0][0] → [0][1]", "1", "<0.1%"]]);
  await mesh.button("Filter 1 hidden").click();
  await mesh.button("Show all").click();
  await mesh.button("Only *mem.ReadReq").click();
  await mesh.page.keyboard.press("Escape");
  await mesh.expectRows("Links by load", [["[0][2] → [0][1]", "215", "7.2%"]]);

  await mesh.page.getByRole("grid", { name: "Links by load" }).getByText("[0][2] → [0][1]").dblclick();
  await mesh.expectRows("Flows", [["[0][2] → [0][1]", "36", "16.7%"]]);
  await mesh.button("Find in Timeline").click();
  await mesh.page.getByRole("tab", { name: "Timeline", selected: true }).waitFor();
  await mesh.page.getByText("flit.*mem.ReadReq").first().waitFor();
});

test("a folder is an estimate until its tasks are opened, and can be shown as recorded", async (t) => {
  const mesh = await openMesh(t, fixture("mesh/corners/meshmetrics.tar.gz"));
  await mesh.page.getByText("Estimate: the folder's counts, halved").waitFor();
  await mesh.expectRows("Links by load", [["[0][1] → [1][1]", "12", "0.1%"]]);
  await mesh.page.getByLabel("As recorded").check();
  await mesh.expectRows("Links by load", [["[1][1] → [0][1]", "24", "0.2%"]]);
  await mesh.page.getByLabel("As recorded").uncheck();
  await mesh.app.open(fixture("mesh/corners/tasks.csv"));
  await mesh.page.getByText("Exact, from tasks").waitFor();
  assert.deepEqual(await mesh.app.query("select sum(flits) as flits from mesh_traffic"), [{ flits: 85 }]);
});

test("playing slides or grows the selection, and stops at the end", async (t) => {
  const mesh = await openMesh(t);
  await mesh.brush(0, 1, 9);
  await mesh.page.keyboard.press(".");
  assert.equal(await mesh.frames(), "Frames 1–2");
  await mesh.page.getByLabel("Speed").selectOption("60 frames/s");
  await mesh.button("Play").click();
  await eventually(() => mesh.frames(), "Frames 7–8");
  await mesh.brush(2, 2, 9);
  await mesh.page.getByLabel("Window").selectOption("Growing");
  await mesh.button("Play").click();
  await eventually(() => mesh.frames(), "Frames 2–8");
  await mesh.button("Play").waitFor();
});

test("a full link has the top level, a tooltip and a pin", async (t) => {
  const task = (flit) => `${flit}, , flit.x, flit_through_channel, G.SW[0][1][0].A.G.SW[0][0][0].B, ${flit}e-9, ${flit}e-9`;
  const tasks = ["ID, ParentID, Kind, What, Where, Start, End", ...Array.from({ length: 1000 }, (_, flit) => task(flit))];
  const mesh = await openMesh(t, file("full.csv", tasks.join("\n")));
  assert.match(await mesh.page.getByRole("button", { name: /≥ 90%/ }).innerText(), /\s1$/);
  // Between the two tiles, in the lower lane.
  const box = await mesh.page.locator(".mesh-canvas").boundingBox();
  await mesh.page.mouse.move(box.x + box.width / 2 + 6, box.y + box.height / 2 + 15);
  assert.match(await mesh.page.getByRole("tooltip").innerText(), /\[0\]\[0\] → \[0\]\[1\]\s+Utilisation\s+100.0%/);
  await mesh.page.mouse.down();
  await mesh.page.mouse.up();
  const pin = mesh.page.getByRole("region", { name: "Link [0][0] → [0][1]" });
  await pin.getByText("1,000 flits").waitFor();

  await mesh.button("Unpin").click();
  await pin.waitFor({ state: "detached" });
  await mesh.page.getByRole("tab", { name: "Overview" }).click();
  await mesh.page.getByRole("list", { name: "Findings" }).getByRole("button", { name: /Mesh/ }).click();
  await pin.waitFor();
});

test("settings recount, a bad one is explained, and the export opens as the same run", async (t) => {
  const mesh = await openMesh(t, fixture("mesh/window/tasks.csv"));
  await mesh.page.getByRole("button", { name: /tiles · 1 µs frames/ }).click();
  const window = mesh.page.getByRole("dialog", { name: "Mesh settings" }).getByLabel("Window");
  await window.fill("3..6");
  await window.press("Enter");
  await mesh.page.getByText("The setting window=3..6 is not valid").waitFor();
  await window.fill("3us..6us");
  await window.press("Enter");
  await eventually(() => mesh.app.query("select sum(flits) as flits from mesh_recorded"), [{ flits: 17 }]);
  await mesh.page.keyboard.press("Escape");

  const [download] = await Promise.all([mesh.page.waitForEvent("download"), mesh.button("Export meshmetrics").click()]);
  const other = await openPage(t);
  await other.open(await download.path());
  assert.deepEqual(await other.query("select sum(flits) as flits from mesh_recorded"), [{ flits: 17 }]);
});

test("a folder with all three encodings of a simulation is one run", needsCorpus, async (t) => {
  const mesh = await openMesh(t, corpus("recorded/mesh/fir-2x3"));
  assert.deepEqual(await mesh.app.query("select count(*) as runs from run"), [{ runs: 1 }]);
  await mesh.expectRows("Links by load", [["[1][0] → [0][0]", "885", "9.8%"]]);
});
