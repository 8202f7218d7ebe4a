import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { file, openPage, root, trace } from "./harness.mjs";
import { hostFolder } from "./static-host.mjs";
import { span, thread } from "./timeline.mjs";

const named = (name) => trace([thread(1, name), span("work", 1, 0, 10)], `${name}.json`);
const threads = (page) => page.locator(".track-header:not(.group) .track-label").allTextContents();

test("the example opens in one click, and closing returns to the empty page", async (t) => {
  const app = await openPage(t);
  const example = app.page.getByRole("button", { name: "Open example: Application traces" });
  assert.equal(await app.load(() => example.click()), "ready");
  assert.equal(await app.page.getByRole("tab", { selected: true }).first().innerText(), "Timeline");
  assert.match((await threads(app.page))[0], /^MainThread/);
  await app.page.getByRole("button", { name: "Close all" }).click();
  await app.page.waitForSelector("html[data-state=empty]");
  await app.open(named("alpha"));
  assert.deepEqual(await threads(app.page), ["alpha 1"]);
});

test("a drop adds, Open replaces, and a file that cannot be read changes nothing", async (t) => {
  const app = await openPage(t);
  const { page } = app;
  await app.open(named("alpha"));
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "beta.json"));
    return transfer;
  }, named("beta").buffer.toString());
  assert.equal(await app.load(() => page.dispatchEvent("body", "drop", { dataTransfer })), "ready");
  assert.deepEqual(await threads(page), ["alpha 1", "beta 1"]);

  const replaceWith = async (input) => {
    await page.getByRole("button", { name: "Open", exact: true }).click();
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      page.getByRole("menuitem", { name: "Open files" }).click(),
    ]);
    return app.load(() => chooser.setFiles(input));
  };
  assert.equal(await replaceWith(file("notes.txt", "Not a trace.")), "error");
  assert.match(await page.getByRole("alert").innerText(), /notes\.txt/);
  assert.deepEqual(await threads(page), ["alpha 1", "beta 1"]);
  assert.equal(await replaceWith(named("gamma")), "ready");
  assert.deepEqual(await threads(page), ["gamma 1"]);
});

/** Drops a folder that holds one trace, deep down, and many other files. */
async function dropFolder(t, options) {
  const folder = mkdtempSync(join(tmpdir(), "tracedrop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "deep/er"), { recursive: true });
  writeFileSync(join(folder, "deep/er/alpha.json"), named("alpha").buffer);
  // A browser lists a folder a hundred entries at a time.
  for (let number = 0; number < 120; number++) writeFileSync(join(folder, `note-${number}.txt`), "Not a trace.");
  const app = await openPage(t, options);
  const browser = await app.page.context().newCDPSession(app.page);
  const data = { items: [], files: [folder], dragOperationsMask: 1 };
  const drag = (type) => browser.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
  await drag("dragEnter");
  await drag("dragOver");
  await app.page.getByText("Drop to open").waitFor();
  assert.equal(await app.load(() => drag("drop")), "ready");
  assert.deepEqual(await threads(app.page), ["alpha 1"]);
  assert.deepEqual(await app.query("select count(*) as n from source"), [{ n: 121 }]);
}

test("a folder that is dropped on the single file is read to its last file", (t) => dropFolder(t));

test("a dropped folder is read in a browser that has no file handles", async (t) => {
  const host = await hostFolder(join(root, "pkg/site"));
  t.after(() => host.close());
  await dropFolder(t, { url: `${host.origin}/`, initScript: () => delete DataTransferItem.prototype.getAsFileSystemHandle });
});

test("tracedrop.open resolves at ready, and rejects with the message", async (t) => {
  const { page } = await openPage(t);
  const open = (text, name) =>
    page.evaluate(
      ([text, name]) =>
        window.tracedrop.open([new File([text], name)]).then(
          () => document.documentElement.dataset.state,
          (error) => error.message,
        ),
      [text, name],
    );
  assert.match(await open("Not a trace.", "notes.txt"), /^Cannot open notes\.txt/);
  assert.equal(await open(named("alpha").buffer.toString(), "alpha.json"), "ready");
});

test("a cancelled load leaves what was open", async (t) => {
  const app = await openPage(t);
  await app.open(named("alpha"));
  const outcome = app.page.evaluate(() => {
    const events = new Blob(['{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1},'.repeat(200_000)]);
    return window.tracedrop.open([new File(["[", ...Array(100).fill(events)], "long.json")]).catch((error) => error.message);
  });
  await app.page.getByRole("button", { name: "Cancel" }).click();
  assert.equal(await outcome, "Opening was cancelled.");
  assert.deepEqual([await app.state(), await threads(app.page)], ["ready", ["alpha 1"]]);
});

test("the theme follows the system until it is switched, and ? lists the keys", async (t) => {
  const app = await openPage(t, { colorScheme: "dark" });
  const { page } = app;
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  assert.equal(await page.locator("html").getAttribute("data-theme"), "light");
  await app.open(named("alpha"));
  await page.keyboard.press("?");
  assert.match(await page.getByRole("dialog", { name: "Help" }).innerText(), /Zoom in\s+W/);
});
