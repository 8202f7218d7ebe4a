import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fixture, openPage, trace } from "./harness.mjs";

function drive(app) {
  const { page } = app;
  const click = async (role, name) => {
    await page.getByRole(role, { name, exact: true }).filter({ visible: true }).first().click();
    await app.settled();
  };
  return { app, page, tab: (name) => click("tab", name), press: (name) => click("button", name) };
}

async function openFixture(t, ...paths) {
  const app = await openPage(t);
  await app.open(...paths.map((path) => fixture(`gpu/${path}`)));
  await app.settled();
  return drive(app);
}

test("the example's finding leads to the late rank, its reason, and the timeline", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: GPU and NPU" }).click());
  const { page, tab, press } = drive(app);
  await tab("GPU");
  assert.equal(await page.getByRole("group", { name: "Devices" }).getByRole("button").count(), 8);
  // The simulator stalls the loader of rank 4.
  assert.match(await page.getByRole("list", { name: "GPU findings" }).innerText(), /^Rank 4 · GPU 4 kept the other ranks waiting/);

  await press("Look into it");
  assert.equal((await app.gridRows("Late ranks"))[0][0], "Rank 4 · GPU 4");
  const reasons = (await app.gridRows("What it did longer")).map(([name]) => name);
  assert.deepEqual(reasons.slice(0, 2).sort(), ["All idle time", "Idle during decode_images (data.py:31)"]);

  await page.getByRole("grid", { name: "Late ranks" }).getByRole("gridcell", { name: "Rank 4 · GPU 4" }).dblclick();
  await app.settled();
  assert.match(await page.locator(".slice-facts").innerText(), /ncclKernel_AllReduce[^]*Launch\s+cudaLaunchKernel/);
});

test("a finding and a gap scroll the timeline to the slice behind them", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: GPU and NPU" }).click());
  const { page, tab, press } = drive(app);
  const shown = () => page.locator(".slice-facts h2").innerText();
  await tab("GPU");
  await press("Show on timeline");
  assert.match(await shown(), /ncclKernel_AllReduce/);

  await tab("GPU");
  await press("Whole trace");
  await tab("Idle");
  await tab("Longest gaps");
  await page.getByRole("grid", { name: "Longest gaps" }).getByRole("gridcell").nth(1).dblclick();
  await app.settled();
  assert.match(await shown(), /decode_images/);
});

test("a kernel leads to its operator and back, in a file with no flows", async (t) => {
  const { app, page, tab, press } = await openFixture(t, "quirks/trace.json");
  const { idle, temporal } = Object.values(JSON.parse(readFileSync(fixture("gpu/quirks/oracle.json"), "utf8")).devices)[0];
  const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
  const figures = () => page.locator(".gpu-figures:visible").first().innerText();
  assert.ok((await figures()).includes(percent(temporal.idle, temporal.span)));
  await tab("Idle");
  assert.ok((await figures()).includes(percent(idle.host_late, temporal.idle)));
  await tab("Ranks");
  await page.getByText("Only one rank is open").waitFor();

  await tab("Kernels");
  await tab("By operator");
  await page.getByRole("row").filter({ hasText: "aten::mm" }).getByRole("gridcell").nth(1).dblclick();
  await app.settled();
  await press("aten::mm");
  await press("1 op, 100 µs");
  assert.match(await page.locator(".slice-facts h2").innerText(), /gemm<float, 4>/);
});

test("aligning the ranks makes their collectives end together", async (t) => {
  const { page, tab, press } = await openFixture(t, ...[0, 1, 2].map((rank) => `training/rank${rank}.pt.trace.json.gz`));
  await tab("Ranks");
  assert.match(await page.locator(".gpu-spread").innerText(), /^16 collectives end within [\d.]+ ms$/);
  await press("Align ranks");
  assert.match(await page.locator(".gpu-spread").innerText(), /within [\d.]+ (µs|ns)$/);
  assert.ok(await page.getByRole("button", { name: "Align ranks" }).isDisabled());
  await tab("Timeline");
  await page.getByText("shifted").waitFor();
});

test("a small trace opens on the GPU page, and a large one on the timeline", async (t) => {
  const kernel = (ts) => ({ ph: "X", cat: "kernel", name: "k", pid: 0, tid: 7, ts, dur: 1, args: { device: 0, stream: 7 } });
  const step = (ts) => ({ ph: "X", name: "s", pid: 1, tid: 1, ts, dur: 1 });
  for (const [steps, tab] of [[10, "GPU"], [500_000, "Timeline"]]) {
    const app = await openPage(t);
    await app.open(trace([kernel(0), kernel(5), ...Array.from({ length: steps }, (_, at) => step(at * 2))]));
    const tabs = app.page.getByRole("tablist", { name: "Pages" });
    assert.equal(await tabs.getByRole("tab", { selected: true }).innerText(), tab);
    assert.equal(await tabs.getByRole("tab", { name: "GPU" }).count(), 1);
  }
});
