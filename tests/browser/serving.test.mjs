import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fixture, openPage, trace } from "./harness.mjs";

// The simulator's values for the example: its stall, and the request with the worst TTFT, which arrived in it.
const WORST = { id: "cmpl-fd41a332075983cf098bbbbfbf5a2c0e-0", arrival: 6042.442, ttft: 367.18 };

function drive(app) {
  const { page } = app;
  const settling = async (action) => {
    await action;
    await app.settled();
  };
  return {
    app,
    page,
    tab: (name) => settling(page.getByRole("tab", { name, exact: true }).click()),
    press: (name) => settling(page.getByRole("button", { name, exact: true }).click()),
    account: page.getByRole("region", { name: "Request", exact: true }).filter({ visible: true }),
    figure: (name) => app.settled().then(() => page.getByRole("region", { name, exact: true }).innerText()),
  };
}

async function openExample(t) {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: "Open example: LLM serving" }).click());
  return drive(app);
}

async function openTiny(t, name, ...files) {
  const app = await openPage(t);
  await app.open(...(files.length ? files.map((file) => fixture(`${name}/${file}`)) : [fixture(name)]));
  return { ...drive(app), expected: JSON.parse(readFileSync(fixture(`${name}/expected.json`), "utf8")) };
}

test("a spike on the latency curve leads to its request, and on to its slices", async (t) => {
  const { app, page, tab, press, account, figure } = await openExample(t);
  await tab("Serving");
  assert.match(await figure("TTFT"), /47\.9 ms[^]*p90\s+81\.5 ms\s+p99\s+260 ms/);

  // The plot spans the capture and 0 to 400 ms, within the chart's margins.
  const [{ length }] = await app.query("select (max(ts + dur) - min(ts)) / 1e6 as length from slice");
  const box = await page.getByRole("img", { name: "Latency over time" }).boundingBox();
  const x = box.x + 64 + (WORST.arrival / length) * (box.width - 80);
  await page.mouse.click(x, box.y + box.height - 24 - (WORST.ttft / 400) * (box.height - 34));
  const text = await account.innerText();
  assert.ok(text.includes(WORST.id), text);
  // From its arrival to the stall's end at 6317.259 ms.
  assert.match(text, /Stalled\s+275 ms[^]*TTFT\s+367 ms/);

  await press("Show on timeline");
  const naming = `select count(*) as slices from slice where instr(arg(id, 'res_list'), '${WORST.id}')`;
  const [{ slices }] = await app.query(naming);
  await page.getByText(`of ${slices}`, { exact: true }).waitFor();
  await press("List the hits");
  const hits = (await app.gridRows("Hits")).flat();
  assert.ok(hits.includes("httpReq") && hits.includes("Enqueue"), String(hits));
});

test("a finding leads from the Overview to its page and to the timeline", async (t) => {
  const { app, page, tab, press } = await openExample(t);
  await tab("Overview");
  assert.match(await page.getByRole("list", { name: "Findings" }).innerText(), /stalled for 30[01] ms[^]*at 6\.02 s/);
  await press("Open in Serving");
  await tab("Requests");
  assert.equal((await app.gridRows("Requests"))[0][0], WORST.id);
  assert.doesNotMatch(await page.locator(".serving-count").innerText(), /300/);

  await tab("Overview");
  await press("Show on timeline");
  await page.locator("#timeline-canvas").waitFor();
  assert.match(await page.locator(".strip-caption").innerText(), /30[01] ms/);
});

test("the Overview of a plain trace has its totals and where the time went", async (t) => {
  const app = await openPage(t);
  const span = (name, ts, dur) => ({ ph: "X", name, pid: 1, tid: 1, ts, dur });
  await app.open(trace([span("outer", 0, 100), span("inner", 10, 70), { ph: "X", name: "bad" }]));
  await drive(app).tab("Overview");
  assert.match(await app.page.locator(".figures").innerText(), /Duration\s+100 µs[^]*Slices\s+2/);
  assert.deepEqual((await app.gridRows("Slices by name")).map((row) => row[0]), ["inner", "outer"]);
  await app.page.getByText("1 × bad_timestamp").waitFor();
});

test("targets, and the search for a request's id", async (t) => {
  const { app, page, tab, account, figure, expected } = await openTiny(t, "vllm-tiny", "chrome_tracing.json.gz");
  await tab("Serving");
  await page.getByRole("textbox", { name: "TTFT target" }).fill("40");
  const meeting = expected.requests.filter((request) => request.ttft_ms <= 40).length;
  assert.ok((await figure("Meet targets")).includes(`${meeting} of 12`));

  await tab("Requests");
  const { rid } = expected.requests[7];
  await page.getByRole("searchbox", { name: "Search by request id" }).fill(rid.slice(5, 15));
  assert.deepEqual((await app.gridRows("Requests")).map((row) => row[0]), [rid]);
  const box = await page.getByRole("img", { name: "Waterfall of requests" }).boundingBox();
  await page.mouse.click(box.x + box.width / 2, box.y + 18);
  assert.ok((await account.innerText()).includes(rid));
});

test("a row of res_list shows its request, in each of the three shapes", async (t) => {
  const { app, page, account, expected } = await openTiny(t, "vllm-tiny", "chrome_tracing.json.gz");
  const search = page.getByRole("searchbox", { name: "Search slices" });
  for (const [name, columns] of [["httpReq", 1], ["forward", 1], ["modelExec", 6]]) {
    await search.fill(name);
    await app.settled();
    await search.press("Enter");
    await page.locator(".slice-facts h2", { hasText: name }).waitFor();
    const [row] = await app.gridRows("Argument table");
    assert.equal(row.length, columns);
    await page.getByRole("grid", { name: "Argument table" }).getByRole("gridcell").first().click();
    const { prompt_tokens } = expected.requests.find((request) => request.rid === row[0]);
    assert.match(await account.innerText(), new RegExp(`${row[0]}[^]*Prompt tokens\\s+${prompt_tokens}`));
  }
  await app.screenshot("serving-res-list");
});

test("the System View has each card's tables, searchable by column", async (t) => {
  const { app, page, tab, expected } = await openTiny(t, "mindie-tiny");
  await app.open(fixture("vllm-tiny"));
  await tab("Serving");
  await tab("System View");
  const tabs = page.getByRole("tablist", { name: "Tables" }).getByRole("tab");
  assert.deepEqual(await tabs.allInnerTexts(), ["request_data", "batch_info", "kvcache_usage", "forward_info"]);
  const { rid } = expected.requests[3];
  await page.getByRole("grid", { name: "System View" }).getByPlaceholder("Filter").first().fill(rid.slice(0, 9).toUpperCase());
  await page.getByText("1 of 10 rows").waitFor();
  assert.equal((await app.gridRows("System View"))[0][0], rid);

  await page.getByRole("combobox", { name: "Rank ID" }).selectOption("vllm-tiny");
  await page.getByText("12 rows").waitFor();
});

test("Device work leads from a step, a finding and a request to what the GPU did then", async (t) => {
  const { app, page, tab, press, account } = await openExample(t);
  const [{ origin }] = await app.query("select min(ts) / 1000 as origin from slice");
  const [step] = await app.query("select ts / 1000 as ts from slice where name = 'modelExec' order by ts limit 1");
  const kernel = (name, ts, dur) => ({ ph: "X", cat: "kernel", name, pid: 0, tid: 7, ts, dur, args: { device: 0, stream: 7, correlation: ts } });
  // The stall lasts from 6017 to 6317 ms, and the worst request arrives in it and is answered after 6410 ms.
  const kernels = [kernel("in_first_step", step.ts + 100, 2000), kernel("in_stall", origin + 6_100_000, 40_000), kernel("after_stall", origin + 6_380_000, 7000)];
  await app.open(trace([...kernels, kernel("at_the_end", origin + 15_000_000, 1000)], "device.json"));
  const kernelsShown = async () => {
    await page.getByRole("tab", { name: "GPU", exact: true, selected: true }).waitFor();
    await tab("Kernels");
    return (await app.gridRows("Kernels")).map((row) => `${row[0]} ${row.find((cell) => cell.endsWith(" ms"))}`);
  };

  await tab("Timeline");
  const search = page.getByRole("searchbox", { name: "Search slices" });
  await search.fill("modelExec");
  await app.settled();
  await search.press("Enter");
  await press("Open in GPU");
  assert.deepEqual(await kernelsShown(), ["in_first_step 2 ms"]);

  await tab("Serving");
  await page.getByRole("list", { name: "Serving findings" }).getByRole("button", { name: "Device work" }).first().click();
  assert.deepEqual(await kernelsShown(), ["in_stall 40 ms"]);

  await tab("Serving");
  await tab("Requests");
  await page.getByRole("grid", { name: "Requests" }).getByRole("gridcell", { name: WORST.id }).click();
  await account.getByRole("button", { name: "Device work" }).click();
  assert.deepEqual(await kernelsShown(), ["in_stall 40 ms", "after_stall 7 ms"]);
});

test("without the KV cache's size, its free blocks are charted in place of a share", async (t) => {
  const { app, page, tab } = await openTiny(t, "vllm-tiny", "chrome_tracing.json.gz");
  const charts = () => page.locator(".serving-over-time h3").allInnerTexts();
  await tab("Serving");
  assert.deepEqual(await charts(), ["Free KV-cache blocks", "Queue depth", "Batch size", "Throughput"]);
  await app.open(fixture("vllm-tiny/profiler.db.gz"));
  await tab("Serving");
  assert.equal((await charts())[0], "KV-cache use");
});

test("the targets are in view in a narrow window", async (t) => {
  const { page, tab } = await openTiny(t, "vllm-tiny", "chrome_tracing.json.gz");
  await page.setViewportSize({ width: 1024, height: 720 });
  await tab("Serving");
  const { x, width } = await page.getByRole("textbox", { name: "End to end target" }).boundingBox();
  assert.ok(x + width <= 1024, `it ends at ${x + width}`);
});
