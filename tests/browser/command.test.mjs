// The page as the native command serves and saves it. The figures are perf's own, from tests/fixtures/hotspots/oracle.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { exported, temporaryFolder } from "./exports.mjs";
import { fixture, openPage, root } from "./harness.mjs";

const COMMAND = process.env.TRACEDROP_CLI ?? join(root, "target/release/tracedrop");
const RECORDING = fixture("hotspots/slow.perf.data.gz");
const HOTTEST = "select name, self_samples from function_stats order by 2 desc limit 1";

/** Starts `tracedrop open`, and returns the address that it prints. */
async function serve(t, args, env = {}) {
  const options = { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "inherit"] };
  const server = spawn(COMMAND, ["open", "--no-browser", "--port", "0", ...args], options);
  t.after(() => server.kill());
  const [address] = await Promise.race([once(createInterface(server.stdout), "line"), once(server, "exit")]);
  return address;
}

const python = (script, ...args) => execFileSync("python3", ["-c", `import sqlite3, sys\n${script}`, ...args], { encoding: "utf8" });

test("tracedrop open finds the binary and its source, and leads to the hot line", async (t) => {
  // The program was compiled in /tmp/demo. A folder whose name is as long takes its place in the debug information.
  const sources = execFileSync("mktemp", ["-d", "/tmp/XXXX"], { encoding: "utf8" }).trim();
  t.after(() => execFileSync("rm", ["-r", sources]));
  copyFileSync(fixture("hotspots/bin/render.c"), join(sources, "render.c"));
  const home = temporaryFolder(t);
  const cache = join(home, ".debug/.build-id/07/1d4688bc7fc5501675eb6843e4a5358476c881");
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, "elf"), readFileSync(fixture("hotspots/bin/render-slow"), "latin1").replaceAll("/tmp/demo", sources), "latin1");

  const app = await openPage(t, { url: await serve(t, [RECORDING], { HOME: home }), state: "ready" });
  await app.page.getByRole("tab", { name: "Hotspots", exact: true }).click();
  await app.page.getByRole("button", { name: "init_jitter_buffer", exact: true }).click();
  await app.settled();
  const row = app.page.getByRole("grid", { name: "Source" }).getByRole("row", { selected: true });
  const cells = await row.evaluate((row) => [...row.children].map((cell) => cell.textContent.trim()));
  assert.deepEqual(cells, ["37", "14.6 s", "14.7 s", readFileSync(join(sources, "render.c"), "utf8").split("\n")[36].trim()]);
  await app.screenshot("open-hot-line");
});

test("a served database is read in ranges, and is not copied", async (t) => {
  const path = join(temporaryFolder(t), "big.db");
  const rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000) select i, zeroblob(1000) from n";
  // The page starts by charting the first table, so that one is small.
  const script = `create table a as select 1 as n; create table t(id integer primary key, b); insert into t ${rows}`;
  python("sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])", path, script);
  const app = await openPage(t);
  let read = 0;
  app.page.context().on("response", (response) => (read += response.url().includes("/files/") ? Number(response.headers()["content-length"]) : 0));
  await app.page.context().unrouteAll();
  await app.page.goto(await serve(t, [path]));
  await app.page.waitForSelector("html[data-state=ready]", { state: "attached" });
  assert.deepEqual(await app.query("select id, length(b) as size from big.t where id = 54321"), [{ id: 54321, size: 1000 }]);
  assert.ok(read > 0 && read < statSync(path).size / 4, `${read} bytes were read`);
});

test("an exported page has the names and no binary, and an exported picture is a flame graph", async (t) => {
  const [page, picture] = ["saved.html", "flame.svg"].map((name) => join(temporaryFolder(t), name));
  for (const output of [page, picture]) {
    execFileSync(COMMAND, ["export", RECORDING, "--no-local-symbols", "--symbols", fixture("hotspots/bin"), "-o", output]);
  }
  const app = await openPage(t, { url: pathToFileURL(page).href, state: "ready" });
  assert.deepEqual(await app.query(HOTTEST), [{ name: "init_jitter_buffer", self_samples: 1443 }]);
  assert.deepEqual(await app.query("select name from source where format = 'elf' or name like '%.c'"), []);

  const background = await app.page.evaluate(() => getComputedStyle(document.documentElement).getPropertyValue("--background"));
  await app.page.goto(pathToFileURL(picture).href);
  assert.ok((await app.page.locator("text").allTextContents()).includes("init_jitter_buffer"));
  assert.equal(await app.page.locator("rect").first().getAttribute("fill"), background);
});

test("the page exports its tables as SQLite", async (t) => {
  const app = await openPage(t);
  await app.open(RECORDING, fixture("hotspots/bin/render-slow"));
  const database = await exported(t, app, "SQL tables as SQLite");
  assert.equal(python("print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone())", database, HOTTEST), "init_jitter_buffer 1443\n");
});
