// The figures are perf's own, from tests/fixtures/hotspots/oracle. A sample there stands for 10.1 ms.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { file, fixture, idle, openPage, rowsOf } from "./harness.mjs";

const recorded = (...names) => names.map((name) => fixture(`hotspots/${name}`));
const EVERYTHING = recorded("slow.perf.data.gz", "kallsyms.gz", "bin/render-slow", "bin/render.c");

async function openHotspots(t, ...files) {
  const app = await openPage(t);
  await app.open(...files);
  return hotspotsOf(app);
}

async function hotspotsOf(app) {
  const { page } = app;
  const tab = (name) => page.getByRole("tab", { name, exact: true }).click();
  const button = (name) => page.getByRole("button", { name, exact: true });
  const grid = (name) => page.locator(`.grid-scroller[aria-label="${name}"]`);
  const cells = async (rows) => {
    await idle(page);
    return rows.evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent.trim())));
  };
  await tab("Hotspots");
  return {
    app,
    page,
    tab,
    button,
    grid,
    rows: (name) => rowsOf(grid(name)),
    card: (name) => cells(page.getByRole("region", { name }).locator("tbody tr")),
    totals: async () => Object.fromEntries(await cells(page.locator(".hotspot-totals > div"))),
    selected: (name) => cells(page.getByRole("grid", { name }).getByRole("row", { selected: true })),
    listing: (name) => cells(page.getByRole("grid", { name }).locator(".code-body .code-row:not(.block)")),
    pick: async (name, label) => {
      const select = page.getByRole("combobox", { name, exact: true });
      await select.selectOption(await select.locator("option", { hasText: label }).getAttribute("value"));
      await idle(page);
    },
  };
}

test("the example leads from Summary to the hot line and its instruction", async (t) => {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: /CPU hotspots/ }).click());
  assert.equal(await app.page.getByRole("tab", { name: "Flame graph" }).getAttribute("aria-selected"), "true");
  const { page, totals, card, button, selected } = await hotspotsOf(app);
  assert.deepEqual(await totals(), {
    "Elapsed time": "16.6 s",
    "CPU time": "21.6 s",
    "Average busy CPUs": "1.30",
    Threads: "5",
    Samples: "2,139",
  });
  const top = await card("Top hotspots");
  assert.deepEqual(top[0], ["init_jitter_buffer", "render-slow", "14.6 s", "67.5%"]);
  assert.equal(top.at(-1)[0], "[Others]");
  const bands = () => page.getByRole("group", { name: "Legend" }).getByRole("button").allInnerTexts();
  assert.deepEqual(await bands(), ["Idle 0.1%", "Poor 89.1%", "OK 0.4%", "Ideal 10.4%"]);
  await page.getByLabel("Target CPUs").fill("1");
  await page.keyboard.press("Enter");
  await idle(page);
  assert.deepEqual(await bands(), ["Idle 0.1%", "Poor 0.0%", "OK 0.0%", "Ideal 99.9%"]);

  await button("init_jitter_buffer").click();
  const line = readFileSync(fixture("hotspots/bin/render.c"), "utf8").split("\n")[36].trim();
  assert.deepEqual(await selected("Source"), [["37", "14.6 s", "14.7 s", line]]);
  assert.deepEqual(
    (await selected("Assembly")).filter(([, own]) => own).map((row) => row.slice(0, 2)),
    [["0x1263", "14.6 s"]],
  );
  const editor = page.getByRole("link", { name: "Open line 37 in" });
  assert.equal(await editor.getAttribute("href"), "vscode://file/tmp/demo/render.c:37");
});

test("lines and instructions are linked, and hot spots are stepped through by weight", async (t) => {
  const { page, button, pick, listing, selected } = await openHotspots(t, ...EVERYTHING);
  await pick("Column of interest", "Samples");
  await button("hit_sphere").click();
  const annotated = readFileSync(fixture("hotspots/oracle/slow.annotate-hit_sphere.txt"), "utf8");
  const sampled = [...annotated.matchAll(/^ *([1-9]\d*) +: +([0-9a-f]+):/gm)].map(([, count, at]) => [`0x${at}`, count]);
  const own = async (name) => (await listing(name)).filter(([, own]) => own).map((row) => row.slice(0, 2));
  assert.deepEqual(await own("Assembly"), sampled);

  const byLine = readFileSync(fixture("hotspots/oracle/slow.srcline.txt"), "utf8");
  const lines = [...byLine.matchAll(/(\d+) +\[\.\] hit_sphere +render\.c:(\d+)/g)].map(([, count, line]) => [line, count]);
  assert.deepEqual((await selected("Source"))[0].slice(0, 2), lines[0]);
  await button("Next hot spot").click();
  assert.deepEqual((await selected("Source"))[0].slice(0, 2), lines[1]);

  await page.getByRole("gridcell", { name: sampled[0][0] }).click();
  assert.equal((await selected("Assembly")).length, 1);
  assert.equal((await selected("Source")).length, 1);
  assert.match(await page.getByRole("link", { name: "Look up instruction" }).getAttribute("href"), /\/x86\/\w+/);
});

test("bottom-up splits by utilisation, follows filters, and shows stacks with the lines of their calls", async (t) => {
  const { page, tab, button, grid, rows, pick, selected } = await openHotspots(t, ...EVERYTHING);
  await tab("Bottom-up");
  await button("CPU time by utilisation").click();
  const hottest = ["init_jitter_buffer", "67.5%", "14.6 s", "14.6 s", "0 ns", "0 ns", "1,443", "14.7 s"];
  assert.deepEqual((await rows("Bottom-up"))[0], [...hottest, "render-slow", "render.c"]);
  await pick("Column of interest", "Ideal");
  assert.equal((await rows("Bottom-up"))[0][0], "hit_sphere");
  await pick("Column of interest", "Samples");

  await pick("Module", "libm.so.6");
  assert.deepEqual((await rows("Bottom-up")).map(([name]) => name), ["[unknown] (libm.so.6)"]);
  await button("User code").click();
  assert.deepEqual(await rows("Bottom-up"), []);
  await pick("Module", "All modules");
  await pick("Grouping", "Thread /");
  const threads = readFileSync(fixture("hotspots/oracle/slow.threads.txt"), "utf8");
  assert.deepEqual(
    (await rows("Bottom-up")).map((row) => [row[0].match(/tid (\d+)/)[1], row[6].replace(",", "")]).sort(),
    [...threads.matchAll(/% +(\d+) +(\d+):/g)].map(([, samples, tid]) => [tid, samples]).sort(),
  );

  await pick("Grouping", "Module /");
  await grid("Bottom-up").getByText("render-slow").click();
  await page.keyboard.press("ArrowRight");
  await grid("Bottom-up").getByText("init_jitter_buffer").click();
  await idle(page);
  const frames = page.getByRole("list", { name: "Call stack" }).getByRole("button");
  assert.deepEqual((await frames.allInnerTexts()).slice(0, 3), [
    "render-slow!init_jitter_buffer - render.c:37",
    "render-slow!setup_buffers - render.c:53",
    "render-slow!main - render.c:156",
  ]);
  await frames.nth(2).click();
  assert.equal((await selected("Source"))[0][0], "156");
});

test("top-down opens the hot path, and a recursive function counts once", async (t) => {
  const { tab, grid, rows } = await openHotspots(t, ...EVERYTHING);
  await tab("Top-down");
  await grid("Top-down").page().getByText(/^\d+ top-level rows?$/).waitFor();
  await grid("Top-down").getByText("init_jitter_buffer").click({ button: "right" });
  await grid("Top-down").page().getByRole("menuitem", { name: "Callers and callees" }).click();
  assert.deepEqual(await rows("Callers"), [["setup_buffers", "67.8%", "14.7 s"]]);
  assert.equal((await rows("Functions")).find(([name]) => name === "trace_ray")[1], "28.9%");
  await grid("Functions").getByText("hit_sphere").click();
  const folded = readFileSync(fixture("hotspots/oracle/slow.folded.txt"), "utf8");
  const callers = new Set([...folded.matchAll(/(\w+);hit_sphere/g)].map(([, caller]) => caller));
  assert.deepEqual(new Set((await rows("Callers")).map(([name]) => name)), callers);
});

test("modules without symbols say what to drop, and another build is refused", async (t) => {
  const { app, card, button, listing, page } = await openHotspots(t, ...recorded("slow.perf.data.gz"));
  const [module, , , , advice] = (await card("Modules without symbols"))[0];
  assert.equal(module, "render-slow");
  assert.match(advice, /^Drop \/tmp\/demo\/render-slow/);
  await app.tryOpen(file("render-slow", readFileSync(fixture("hotspots/bin/render-fixed"))));
  assert.match((await card("Modules without symbols"))[0][4], /^Refused.*another build/);
  await app.open(...recorded("bin/render-slow"));
  assert.ok((await card("Modules without symbols")).every(([name]) => name !== "render-slow"));

  await button("init_jitter_buffer").click();
  assert.ok((await listing("Assembly")).some(([address, own]) => address === "0x1263" && own === "14.6 s"));
  assert.equal(await page.getByRole("grid", { name: "Source" }).count(), 0);
  assert.match(await page.locator(".code-remark").innerText(), /^Drop render\.c/);
});

test("a double-click in the flame graph opens the code, and the timeline draws the stacks", async (t) => {
  const { app, page, tab, selected } = await openHotspots(t, ...EVERYTHING);
  await tab("Flame graph");
  await idle(page);
  await page.getByRole("img", { name: "Flame graph" }).dblclick({ position: { x: 400, y: 17 + 4 * 19 } });
  await page.getByRole("grid", { name: "Source" }).waitFor();
  assert.equal((await selected("Source"))[0][0], "37");
  await tab("Timeline");
  await page.getByText("render-slow 145 · stacks").waitFor();
  assert.deepEqual(await app.query("select count(*) as n from slice"), [{ n: 0 }]);
});

test("the findings name the hot function and the serial phase", async (t) => {
  const { app } = await openHotspots(t, ...EVERYTHING);
  const [hotspot, serial] = await app.query("select kind, impact_ns, title, detail, dur from finding");
  assert.deepEqual([hotspot.kind, hotspot.impact_ns], ["hotspot", 1443 * 10_101_010]);
  assert.match(`${hotspot.title} ${hotspot.detail}`, /^init_jitter_buffer .*render\.c:37/);
  assert.equal(serial.kind, "serial_phase");
  assert.match(serial.title, /init_jitter_buffer$/);
  assert.ok(Math.abs(serial.dur - 14.743e9) < 0.1e9, `${serial.dur}`);
});

test("a profile with no times keeps its fractional weights", async (t) => {
  const { totals, card, tab, rows } = await openHotspots(t, file("a.folded", "main;a 1.5\nmain;b;a 0.25\nmain 0.75\n"));
  assert.deepEqual(await totals(), { "Total weight": "2.5" });
  assert.deepEqual(await card("Top hotspots"), [
    ["a", "1.75", "70.0%"],
    ["main", "0.75", "30.0%"],
  ]);
  await tab("Callers and callees");
  assert.deepEqual(await rows("Callers"), [
    ["main", "60.0%", "1.5"],
    ["b", "10.0%", "0.25"],
  ]);
});

test("slices have the same views, with the source that VizTracer embeds", async (t) => {
  const span = (name, ts, dur) => ({ ph: "X", pid: 1, tid: 1, name, ts, dur });
  const [outer, inner] = ["outer (/app/a.py:1)", "inner (/app/a.py:4)"];
  const content = {
    traceEvents: [span(outer, 0, 100), span(inner, 10, 70), span(inner, 20, 30)],
    file_info: {
      files: { "/app/a.py": ["def outer():\n    inner()\n\ndef inner():\n    '<b>'\n", 5] },
      functions: { [outer]: ["/app/a.py", 1], [inner]: ["/app/a.py", 4] },
    },
  };
  const { tab, grid, rows, listing, selected } = await openHotspots(t, file("viz.json", JSON.stringify(content)));
  await tab("Bottom-up");
  assert.deepEqual(await rows("Bottom-up"), [
    [inner, "70.0%", "70 µs", "2", "70 µs"],
    [outer, "30.0%", "30 µs", "1", "100 µs"],
  ]);
  await grid("Bottom-up").getByText(outer).dblclick();
  assert.deepEqual(await selected("Source"), [["1", "30 µs", "100 µs", "def outer():"]]);
  assert.deepEqual((await listing("Source")).slice(3), [
    ["4", "70 µs", "70 µs", "def inner():"],
    ["5", "", "", "'<b>'"],
  ]);
});

test("a recorded path stays a local path in the link to an editor", async (t) => {
  const path = "//host/a b?x=1&line=9#{line}.py";
  const name = `f (${path}:1)`;
  const content = {
    traceEvents: [{ ph: "X", pid: 1, tid: 1, name, ts: 0, dur: 9 }],
    file_info: { files: { [path]: ["def f(): pass\n", 1] }, functions: { [name]: [path, 1] } },
  };
  const { page, tab, grid } = await openHotspots(t, file("viz.json", JSON.stringify(content)));
  await tab("Bottom-up");
  await grid("Bottom-up").getByText(name).dblclick();
  const address = await page.getByRole("link", { name: "Open line 1 in" }).getAttribute("href");
  assert.equal(address, "vscode://file/host/a%20b%3Fx%3D1%26line%3D9%23%7Bline%7D.py:1");
});

test("a very deep stack lists its innermost frames, and counts the rest", async (t) => {
  const events = Array.from({ length: 1200 }, (_, depth) => ({ ph: "X", pid: 1, tid: 1, name: `f${depth}`, ts: depth, dur: 9000 - 2 * depth }));
  const app = await openPage(t);
  await app.open(file("deep.json", JSON.stringify(events)));
  await app.page.getByRole("tab", { name: "Hotspots" }).click();
  await app.page.getByRole("tab", { name: "Bottom-up" }).click();
  await app.settled();
  const lines = await app.page.getByRole("list", { name: "Call stack" }).getByRole("listitem").allInnerTexts();
  assert.deepEqual([lines[0], ...lines.slice(999)], ["f1199", "f200", "and 200 callers further out"]);
});

test("a function that a binary renames gives way to the hottest, and leaves no error", async (t) => {
  const { app, page } = await openHotspots(t, ...recorded("slow.perf.data.gz"));
  await page.getByRole("button", { name: "[unknown]" }).first().click();
  await page.getByText("No source or assembly").waitFor();
  await app.open(...recorded("bin/render-slow"));
  await page.getByRole("heading", { name: "init_jitter_buffer" }).waitFor();
  await app.settled();
  assert.equal(await page.getByRole("alert").count(), 0);
});

/** `perf script` text of a machine with 8 CPUs, with a sample every 10 ms: `first` for a second, and then `second`. */
function oneThread() {
  const sample = (at) => `app 7/7 [000] ${(1 + at / 100).toFixed(6)}: 10000000 cpu-clock:\n\t1 ${at < 100 ? "first" : "second"} (/app)\n\t2 main (/app)\n`;
  return file("app.txt", ["# ========\n# nrcpus online : 8\n# ========", ...Array.from({ length: 200 }, (_, at) => sample(at))].join("\n"));
}

test("a program with one thread is not called poor for using one CPU", async (t) => {
  const { page } = await openHotspots(t, oneThread());
  await page.getByText("One thread did the work").waitFor();
  assert.equal(await page.getByRole("button", { name: /^Poor/ }).innerText(), "Poor 0.0%");
});

test("a function that did not run in the selection is not said to have no callers", async (t) => {
  const { page } = await openHotspots(t, oneThread());
  await page.getByRole("button", { name: /^first/ }).click();
  await page.getByRole("tab", { name: "Callers and callees" }).click();
  const { x, y, width } = await page.locator("#activity-strip").boundingBox();
  await page.mouse.move(x + width * 0.7, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.9, y + 10, { steps: 2 });
  await page.mouse.up();
  await page.getByText("It did not run within the time selection").waitFor();
  assert.equal(await page.getByText("Nothing calls it here").isVisible(), false);
});
