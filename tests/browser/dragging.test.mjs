// Files and folders that the browser itself drags in from the disk, which a made-up drop event cannot stand for.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "./exports.mjs";
import { FORMS, openPage } from "./harness.mjs";

function writeTraces(t, ...paths) {
  const folder = temporaryFolder(t);
  for (const [dur, path] of paths.entries()) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), JSON.stringify([{ ph: "X", name: path, pid: 1, tid: 1, ts: 0, dur: dur + 1 }]));
  }
  return folder;
}

async function dragIn(app, ...files) {
  const session = await app.page.context().newCDPSession(app.page);
  const send = (type) => session.send("Input.dispatchDragEvent", { type, x: 900, y: 300, data: { items: [], files, dragOperationsMask: 1 } });
  await send("dragEnter");
  await send("dragOver");
  await app.page.locator(".drop-veil").waitFor();
  assert.equal(await app.load(() => send("drop")), "ready");
  await app.page.locator(".drop-veil").waitFor({ state: "hidden" });
}

for (const [form, address] of Object.entries(FORMS)) {
  test(`${form} opens a file and a folder of folders that are dragged in together`, async (t) => {
    const paths = ["alone.json", "job/deeper/b.json", "job/a.json"];
    const folder = writeTraces(t, ...paths);
    const app = await openPage(t, { url: await address(t) });
    await dragIn(app, join(folder, "alone.json"), join(folder, "job"));
    for (const table of ["source", "slice"]) {
      assert.deepEqual((await app.query(`select name from ${table} order by 1`)).map(({ name }) => name), paths.toSorted());
    }
  });
}
