// The hosted page after one visit, and what ships beside it.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { openPage, root, trace } from "./harness.mjs";
import { hostFolder } from "./static-host.mjs";

test("the site starts with its host gone, and picks up a new version when it is back", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tracedrop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  cpSync(join(root, "pkg/site"), join(folder, "tools/tracedrop"), { recursive: true });
  const edit = (name, from, to) => {
    const path = join(folder, "tools/tracedrop", name);
    writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  };
  const host = await hostFolder(folder);
  const app = await openPage(t, { url: `${host.origin}/tools/tracedrop/` });
  const { page } = app;
  const keptBuilds = async () => (await page.evaluate(() => caches.keys())).map((name) => name.split(" ")[1]);
  const reload = async () => {
    await page.reload();
    await page.waitForSelector("html[data-state=empty]", { state: "attached" });
    return page.locator("meta[name=description]").getAttribute("content");
  };
  await page.waitForFunction(() => navigator.serviceWorker.controller);

  edit("index.html", "Open traces", "Newer: open traces");
  edit("offline.js", /"id":"\w+"/, '"id":"newer"');
  assert.match(await reload(), /^Newer/);
  await page.evaluate(async () => (await navigator.serviceWorker.ready).update().then(() => {}));
  for (let tries = 0; tries < 300 && (await keptBuilds()).join() !== "newer"; tries++) await page.waitForTimeout(100);
  assert.deepEqual(await keptBuilds(), ["newer"]);

  host.close();
  assert.match(await reload(), /^Newer/);
  await app.open(trace([{ ph: "X", name: "offline", ts: 0, dur: 5 }]));
  assert.deepEqual(await app.query("select name from slice"), [{ name: "offline" }]);
});

test("the licences name what is compiled in, and not the build's own tools", () => {
  const licenses = readFileSync(join(root, "pkg/site/licenses.txt"), "utf8");
  for (const part of ["rusqlite v", "sycamore v", "zlib-rs v", "Permission is hereby granted", "Apache License"]) {
    assert.ok(licenses.includes(part), part);
  }
  assert.ok(!licenses.includes("proptest") && !licenses.includes("tiny_http"));
});

test("the single file hands out the same licences", async (t) => {
  const { page } = await openPage(t);
  await page.getByRole("button", { name: "Help" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Licences" }).click();
  assert.deepEqual(readFileSync(await (await download).path()), readFileSync(join(root, "pkg/site/licenses.txt")));
});
