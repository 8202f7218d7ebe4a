// The Serving page on spans and benchmarks, and the Traces page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { reopen, savedText, savePage } from "./exports.mjs";
import { file, fixture, openPage, root } from "./harness.mjs";

/** The simulator's files by format, and its right values. */
function simulate(t, ...options) {
  const folder = mkdtempSync(join(tmpdir(), "requests-"));
  t.after(() => rmSync(folder, { recursive: true }));
  execFileSync("python3", [join(root, "bench/inputs/make_requests.py"), folder, "--truth", join(folder, "truth"), ...options]);
  const read = (name) => readFileSync(join(folder, name));
  return { as: (format, name = format) => file(`${name}.json`, read(`${format}.json`)), truth: JSON.parse(read("truth")) };
}

const tabsOf = async (app) => {
  await app.settled();
  return app.page.getByRole("tablist", { name: "Serving views" }).getByRole("tab").allInnerTexts();
};

test("a result with no start times has a table of its failures, and no time axis", async (t) => {
  const app = await openPage(t);
  await app.open(simulate(t, "--fail-every", "50").as("sglang-bench"));
  assert.deepEqual(await tabsOf(app), ["Requests", "Distributions"]);
  assert.match(await app.page.getByRole("region", { name: "Throughput" }).innerText(), /requests\s+200\s+failed\s+4/);
  assert.match(await app.page.getByRole("region", { name: "Not recorded" }).innerText(), /no start times/);
  assert.ok(await app.page.getByRole("img", { name: "Waterfall of requests" }).isHidden());
  await app.page.getByRole("checkbox", { name: "Only failed" }).check();
  assert.deepEqual((await app.gridRows("Requests")).map(([id]) => id).sort(), ["#149", "#199", "#49", "#99"]);
});

test("a joined request shows its time outside the server, and leads to its spans", async (t) => {
  const { as, truth } = simulate(t, "--requests", "30");
  const app = await openPage(t);
  await app.open(as("aiperf"), as("sglang-spans"));
  await app.tab("Requests");
  const { id } = truth.requests[9];
  await app.page.getByRole("searchbox", { name: "Search by request id" }).fill(`${id} `);
  await app.settled();
  await app.page.keyboard.press("Enter");
  await app.settled();
  assert.match(await app.page.getByRole("region", { name: "Request", exact: true }).innerText(), /Outside the server\s+4 ms/);
  await app.page.getByRole("button", { name: "Open its trace" }).click();
  await app.page.getByRole("heading", { name: `Req ${id.slice(0, 8)}` }).first().waitFor();
  await app.page.getByRole("group", { name: "Spans" }).getByText("prefill_waiting").waitFor();
});

test("a saved page has the requests and their spans, and no reply or key", async (t) => {
  const { as } = simulate(t, "--requests", "30");
  const app = await openPage(t);
  await app.open(as("guidellm"), as("sglang-bench"), as("vllm-spans"));
  const path = await savePage(t, app);
  assert.doesNotMatch(savedText(path), /a private/);
  const reopened = await reopen(t, path);
  const counts = "select count(ttft_ns) as known, count(ts) as timed, count(outside_ns) as joined from request";
  assert.deepEqual(await reopened.query(counts), [{ known: 60, timed: 30, joined: 30 }]);
});

test("a sweep names the highest rate that meets the typed target", async (t) => {
  const app = await openPage(t);
  await app.open(...["2", "5", "30"].map((rate) => simulate(t, "--max-batch", "8", "--rate", rate).as("vllm-bench", rate)));
  await app.tab("Sweep");
  await app.page.getByRole("textbox", { name: "TTFT target" }).fill("1 s");
  await app.page.getByText('with the load "5 requests/s"').waitFor();
  assert.deepEqual((await app.gridRows("Benchmarks")).map((row) => row[7]), ["met", "met", "missed"]);
});

test("traces are listed by duration, and one is shown as a waterfall", async (t) => {
  const app = await openPage(t);
  await app.open(fixture("spans/shop.otlp.pb"));
  const names = async () => {
    await app.settled();
    return app.page.locator(".span-name").allInnerTexts();
  };
  assert.deepEqual((await app.gridRows("Traces")).map((row) => row[0]), ["POST /checkout", "GET /health"]);
  assert.deepEqual(await names(), ["POST /checkout", "charge", "POST /charge", "INSERT", "send mail"]);
  await app.page.getByRole("button", { name: /INSERT/ }).click();
  await app.page.getByText('a "deadlock"').waitFor();

  await app.page.getByRole("gridcell", { name: "GET /health" }).click();
  assert.deepEqual(await names(), ["GET /health", "ping"]);
  await app.page.getByRole("checkbox", { name: "Only with errors" }).check();
  assert.equal((await app.gridRows("Traces")).length, 1);
});
