import assert from "node:assert/strict";
import { test } from "node:test";
import { file, openPage } from "./harness.mjs";
import { EVENTS, eventually, openTimeline, span, thread } from "./timeline.mjs";

async function facts({ app, page }) {
  await app.settled();
  const texts = await page.locator(".slice-facts").locator("dt, dd").allInnerTexts();
  return Object.fromEntries(texts.flatMap((text, at) => (at % 2 ? [] : [[text, texts[at + 1].replaceAll("\n", " | ")]])));
}

test("Slice Detail has a slice's times and rank, and leads to the longest of its name", async (t) => {
  const timeline = await openTimeline(t, [...EVENTS, span("parse", 2, 0, 40), span("parse", 1, 10, 80, { pid: 2 })]);
  await timeline.click(250, "main", 1);
  const parse = await facts(timeline);
  assert.deepEqual(
    [parse.Start, parse["Raw start"], parse["Wall duration"], parse["Self time"], parse["Of its name"], parse.Parent],
    ["100 µs", "100000 ns", "200 µs", "150 µs | 75.0%", "The longest of 3 | median 80 µs", "request"],
  );
  await timeline.click(20, "io");
  assert.equal((await facts(timeline))["Of its name"], "2 of 3 took longer | median 80 µs | longest 200 µs");
  await timeline.button("longest 200 µs").click();
  assert.equal((await facts(timeline)).Start, "100 µs");
});

test("Slice Detail links to both ends of a slice's arrows", async (t) => {
  const timeline = await openTimeline(t);
  await timeline.click(360, "io");
  const read = await facts(timeline);
  assert.deepEqual([read.Category, read["Comes from"], read["Leads to"]], ["disk", "parse | at 100 µs", "render | at 500 µs"]);
  await timeline.button("render").click();
  await timeline.idle();
  assert.equal(await timeline.selected(), "render at 500 µs");
});

test("a very long name can be copied whole, and leaves its category readable", async (t) => {
  const name = `void gemm<${"cutlass::Shape<128, 64>, ".repeat(60)}>()`;
  const events = [thread(1, "main"), span(name, 1, 0, 1000, { cat: "kernel" })];
  const timeline = await openTimeline(t, events, { permissions: ["clipboard-read", "clipboard-write"] });
  await timeline.click(500, "main");
  assert.ok((await timeline.page.locator(".slice-facts").getByText("kernel", { exact: true }).boundingBox()).height < 20);
  await timeline.button("Copy the name").click();
  await eventually(() => timeline.page.evaluate(() => navigator.clipboard.readText()), name);
});

test("Slice List says when it counts hidden tracks, and Occurrences tells a duration from its part in the range", async (t) => {
  const timeline = await openTimeline(t, [thread(1, "main"), thread(2, "io"), span("a", 1, 0, 1000), span("b", 1, 200, 400), span("c", 2, 300, 50)]);
  const { app, page } = timeline;
  await timeline.choose("io 2", "Hide");
  await timeline.click(400, "main", 1);
  await timeline.press("r");
  await page.getByRole("tab", { name: "Slice List" }).click();
  await page.getByText("Includes 1 hidden track").waitFor();
  await timeline.button("Leave out").click();
  await page.getByRole("tab", { name: "Occurrences" }).click();
  assert.deepEqual(await app.gridRows("Occurrences"), [["1", "0 ns", "1 ms", "400 µs", "main"], ["2", "200 µs", "400 µs", "400 µs", "main"]]);
  assert.equal(await page.getByText("hidden track").count(), 0);
});

test("arguments are a tree, and an array of objects is a table that sorts", async (t) => {
  const rows = [{ rid: "b", iter: 10 }, { rid: "<i>a</i>", iter: 9 }];
  const args = { shape: { dims: [4, [8, 16]] }, res_list: rows };
  const timeline = await openTimeline(t, [thread(1, "main"), span("step", 1, 0, 1000, { args })]);
  const { app, page } = timeline;
  await timeline.click(500, "main");
  assert.deepEqual(await app.gridRows("Argument table"), [["b", "10"], ["<i>a</i>", "9"]]);
  await page.getByRole("columnheader", { name: "iter" }).click();
  assert.deepEqual((await app.gridRows("Argument table")).map((row) => row[1]), ["9", "10"]);

  await timeline.button("dims").click();
  await timeline.button("1").click();
  await app.settled();
  assert.deepEqual(await page.locator(".argument-word").allInnerTexts(), ["4", "8", "16"]);
});

test("huge and deep arguments come a page and a level at a time, beside the attached stack", async (t) => {
  const deep = "[".repeat(200_000) + "]".repeat(200_000);
  const long = JSON.stringify(Array.from({ length: 300_000 }, (_, item) => item));
  const event = `{"ph":"X","name":"big","pid":1,"tid":1,"ts":0,"dur":9,"sf":2,"args":{"deep":${deep},"long":${long}}}`;
  const frames = JSON.stringify({ 1: { name: "outer" }, 2: { name: "inner", parent: 1 } });
  const app = await openPage(t);
  const { page } = app;
  await app.open(file("trace.json", `{"traceEvents":[${event}],"stackFrames":${frames}}`));
  const [canvas, header] = await Promise.all(["#timeline-canvas", ".track-header >> nth=-1"].map((part) => page.locator(part).boundingBox()));
  await page.mouse.click(canvas.x + canvas.width / 2, header.y + 11);

  await page.getByRole("button", { name: "long", exact: true }).click();
  await page.getByRole("button", { name: "Show more (299,900 left)" }).click();
  await page.getByRole("button", { name: "Show more (299,800 left)" }).waitFor();
  await page.getByRole("button", { name: "deep", exact: true }).click();
  await page.getByRole("button", { name: "0", exact: true }).waitFor();
  assert.deepEqual(await page.locator(".call-stack li").allInnerTexts(), ["inner", "outer"]);
});

test("Slice List clips to the area, groups by an argument, and drills down to a slice", async (t) => {
  const step = (ts, dur, kind) => span("step", 1, ts, dur, { args: { kind } });
  const events = [thread(1, "main"), thread(2, "other"), span("loop", 1, 0, 1000), span("step", 2, 300, 90)];
  events.push(step(200, 100, "a"), step(350, 50, "b"), step(450, 150, "a"), step(900, 10, "a"));
  events.push({ ph: "i", name: "tick", pid: 1, tid: 1, ts: 420 });
  const timeline = await openTimeline(t, events);
  const { app, page } = timeline;
  // The ends snap to the edges of the first and third steps.
  await timeline.drag([198, "main", 1], [602, "main", 1]);
  assert.deepEqual(await app.gridRows("Slices by name"), [
    ["loop", "400 µs", "100 µs", "400 µs", "400 µs", "400 µs", "400 µs", "400 µs", "1"],
    ["step", "300 µs", "300 µs", "100 µs", "50 µs", "100 µs", "149 µs", "150 µs", "3"],
    ["tick", ...Array(7).fill("–"), "1"],
  ]);
  assert.match(await page.getByRole("grid", { name: "Slices by name" }).innerText(), /Total\w*\s+700 µs\s+400 µs\s+5/);
  await page.getByText("4 slices, 1 instant").waitFor();
  await page.getByRole("img", { name: "Crosshair" }).hover({ position: { x: 66, y: 20 } });
  assert.equal((await app.tooltip()).Slices, "1");

  await page.getByLabel("Group by an argument").fill("kind");
  await page.keyboard.press("Enter");
  const groups = (await app.gridRows("Slices by name")).map((row) => row.slice(0, 3));
  assert.deepEqual(groups.slice(1, 3), [["step", "a", "250 µs"], ["step", "b", "50 µs"]]);

  await page.getByRole("gridcell", { name: "a", exact: true }).click();
  assert.deepEqual(await app.gridRows("Occurrences"), [["1", "200 µs", "100 µs", "main"], ["2", "450 µs", "150 µs", "main"]]);
  await page.getByRole("gridcell", { name: "450 µs" }).click();
  await app.settled();
  assert.equal(await timeline.selected(), "step at 450 µs");
  assert.equal((await app.gridRows("Occurrences")).length, 2);

  await page.getByRole("tab", { name: "Flame graph" }).click();
  await app.settled();
  await page.getByRole("img", { name: "Flame graph" }).hover({ position: { x: 100, y: 36 } });
  assert.deepEqual(Object.values(await app.tooltip()).slice(0, 3), ["loop", "400 µs", "100 µs"]);
});
