import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fixture, openPage } from "./harness.mjs";

const FATES = { changed: (path) => writeFileSync(path, "other"), deleted: rmSync };

for (const [fate, befall] of Object.entries(FATES)) {
  test(`files that are ${fate} while open keep their events, and a database says why it cannot be read`, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "tracedrop-"));
    t.after(() => rmSync(folder, { recursive: true }));
    const paths = ["chrome.json", "akita.sqlite3"].map((name) => {
      copyFileSync(fixture(`small/${name}`), join(folder, name));
      return join(folder, name);
    });
    const app = await openPage(t);
    await app.open(...paths);
    paths.forEach((path) => befall(path));

    await assert.rejects(app.query("select count(*) from akita.trace"), /changed, moved or deleted/);
    assert.deepEqual(await app.query("select arg(id, 'n') as n from slice where name = 'frame'"), [{ n: 1 }]);
    for (const tab of await app.page.getByRole("tablist", { name: "Pages" }).getByRole("tab").all()) {
      await tab.click();
      await app.settled();
    }
    await app.open(fixture("small/speedscope.json"));
  });
}
