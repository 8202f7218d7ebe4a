// The Scheduling page, on the example and on an ftrace text. Expected figures are those of tests/fixtures/sched/*expected.json.gz.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { reopen, savePage } from "./exports.mjs";
import { file, fixture, openPage, root } from "./harness.mjs";

const EXAMPLE = join(root, "www/examples/busy-server/perf-sched.txt.zst");

async function openScheduling(t, ...files) {
  const app = await openPage(t);
  await app.open(...files);
  const tab = (name) => app.page.getByRole("tab", { name, exact: true });
  const threadRow = (name) => app.page.getByRole("grid", { name: "Threads", exact: true }).getByRole("row").filter({ hasText: name });
  return { app, page: app.page, tab, threadRow };
}

test("the thread table leads to the cold stack, the links and the timeline", async (t) => {
  const { app, page, tab, threadRow } = await openScheduling(t, EXAMPLE);
  assert.equal(await tab("Cold flame graph").getAttribute("aria-selected"), "true");
  await tab("Threads").click();
  const row = threadRow("worker 0");
  await row.waitFor();
  const cells = (await app.gridRows("Threads")).find((cells) => cells[1] === "worker 0");
  assert.deepEqual(cells.slice(0, 5), ["188", "worker 0", "175 ms", "1.42 s", "210 ms"]);
  assert.deepEqual(cells.slice(8), ["97", "35", "13", "normal"]);

  await row.getByRole("link", { name: "188" }).click();
  const link = await page.getByRole("img", { name: /^NUMA link/ }).getAttribute("aria-label");
  assert.equal(link.split("→").length - 1, 13);

  await row.getByRole("link", { name: "1.42 s" }).click();
  await page.getByRole("searchbox", { name: "Search frames" }).fill("__schedule");
  await page.getByText(/^100(\.0)?% matched \(1\.42 s\)/).waitFor();

  await tab("Threads").click();
  await row.getByRole("link", { name: "28.8 ms" }).click();
  await tab("Wait").click();
  assert.equal(await tab("Timeline").getAttribute("aria-selected"), "true");
  await page.getByRole("region", { name: "The wait" }).getByText("worker 0 (188)").waitFor();
  assert.match(await page.getByRole("region", { name: "The wait" }).innerText(), /Delay\s+28\.8 ms/);
});

test("the usage trees follow the brush while it is dragged", async (t) => {
  const { app, page, tab } = await openScheduling(t, EXAMPLE);
  await tab("CPU usage").click();
  const firstCpu = page.getByRole("treegrid", { name: "Usage by CPU" }).getByRole("row").filter({ hasText: "CPU 0" });
  await firstCpu.getByText("1.01 s").waitFor();
  const box = await page.getByLabel("CPU usage", { exact: true }).and(page.locator("canvas")).boundingBox();
  await page.mouse.move(box.x + 300, box.y + 60);
  await page.mouse.down();
  await page.mouse.move(box.x + 500, box.y + 60, { steps: 4 });
  await app.settled();
  await firstCpu.getByText(/ ms$/).waitFor();
  await page.mouse.up();
});

test("a typed NUMA map is checked, and fills in the nodes of its host", async (t) => {
  const { app, page, tab } = await openScheduling(t, EXAMPLE, fixture("sched/ftrace-tgid.txt.gz"));
  await page.getByRole("combobox", { name: "Host" }).selectOption({ label: "ftrace-tgid.txt.gz" });
  await tab("System").click();
  const map = page.getByRole("textbox", { name: "NUMA map" });
  await map.fill("0:0-2 1:2-3");
  await map.press("Enter");
  await page.getByText("CPU 2 is listed twice").waitFor();
  await map.fill("0;1-3");
  await map.press("Enter");
  await page.getByText("CPUs 1-3").waitFor();
  await tab("CPUs").click();
  await page.getByText("Run queue of CPU 0").waitFor();
  assert.deepEqual((await app.gridRows("CPUs")).map((cells) => cells[1]), ["0", "1", "1", "1"]);
});

test("a finding shows its thread's wait on the timeline", async (t) => {
  const { page, tab } = await openScheduling(t, EXAMPLE);
  await tab("Overview").click();
  await page.getByRole("button", { name: "Show on timeline" }).first().click();
  await page.locator(".track-header", { hasText: "batch-1 195" }).waitFor();
  assert.match(await page.locator(".slice-facts").innerText(), /Runnable[^]*Wall duration\s+158\.87/);
});

test("a thread's figures open the views that add up to them, whatever was chosen there before", async (t) => {
  const { app, page, tab, threadRow } = await openScheduling(t, EXAMPLE);
  const choose = (name, label) => page.getByRole("combobox", { name, exact: true }).selectOption({ label });
  await choose("Weight", "Switches");
  await choose("State", "Uninterruptible");
  await tab("Waits").click();
  await choose("Measure", "Off-CPU waits");
  await tab("Threads").click();
  const [offCpu, totalDelay] = [1, 3].map((place) => threadRow("batch-1").getByRole("link").nth(place));
  const figure = await offCpu.innerText();
  await offCpu.click();
  await app.settled();
  await page.getByRole("img", { name: "Flame graph" }).hover({ position: { x: 100, y: 8 } });
  assert.equal((await app.tooltip()).Total, figure);
  await tab("Threads").click();
  await totalDelay.click();
  assert.equal(await page.getByRole("combobox", { name: "Measure" }).locator(":checked").textContent(), "Scheduling delays");
});

test("a recording without stacks opens on its threads, and its timeline on the busiest program", async (t) => {
  const { app, page, tab } = await openScheduling(t, fixture("sched/ftrace-tgid.txt.gz"));
  const [busiest] = await app.gridRows("Threads");
  assert.equal(await tab("Threads").getAttribute("aria-selected"), "true");
  const [{ name, pid }] = await app.query(`select process.name, pid from thread join process using (upid) where tid = ${busiest[0]}`);
  assert.equal(busiest[2], `${name} (${pid})`);

  await tab("System").click();
  await page.getByText("OS version").waitFor();
  await page.getByRole("textbox", { name: "NUMA map" }).fill("0:0 1:1");
  await page.keyboard.press("Enter");
  await page.getByText("no node for CPUs 2-3").waitFor();

  const [{ title }] = await app.query(`select process.name || ' ' || pid as title from thread_sched join thread using (utid)
    join process on process.upid = thread.upid group by process.upid order by sum(on_cpu_ns) desc`);
  await tab("Timeline").click();
  await app.settled();
  assert.equal(await page.locator(".track-header.group").nth(1).innerText(), title);
});

test("a cold flame graph without stacks is by thread, and a saved page keeps that turned off", async (t) => {
  const { app, page, tab } = await openScheduling(t, fixture("sched/ftrace-tgid.txt.gz"));
  const byThread = (page, pressed) => page.getByRole("button", { name: "By thread", pressed });
  await tab("Cold flame graph").click();
  await byThread(page, true).click();
  await byThread(page, false).waitFor();
  const saved = await reopen(t, await savePage(t, app));
  await saved.page.getByText("This recording has no call stacks").waitFor();
  await saved.settled();
  assert.equal(await byThread(saved.page, false).count(), 1);
});

test("switches without wake-ups list their off-CPU waits, and show the time that no sample stands for", async (t) => {
  // The thread is on a CPU for 400 ms and then for 300 ms, and its samples stand for 200 ms.
  const switched = (seconds, how) => `app 1/1 [000] ${seconds.toFixed(6)}: PERF_RECORD_SWITCH ${how}`;
  const sample = (seconds) => `app 1/1 [000] ${seconds.toFixed(6)}: 100000000 cpu-clock: 10 work (/app)`;
  const lines = [switched(1, "IN"), sample(1.1), sample(1.2), switched(1.4, "OUT"), switched(1.7, "IN"), switched(2, "OUT")];
  const { app, page, tab } = await openScheduling(t, file("perf.txt", `${lines.join("\n")}\n`));
  await tab("Scheduling").click();
  await tab("Waits").click();
  assert.deepEqual((await app.gridRows("Longest waits")).map((row) => row.slice(1, 3)), [["–", "300 ms"]]);
  await tab("Hotspots").click();
  assert.match(await page.locator(".hotspot-totals").innerText(), /CPU time\s+200 ms\s+Not sampled\s+500 ms\s+Average busy CPUs\s+0\.70/);
});
