// Drives the Export menu.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { openPage } from "./harness.mjs";

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "tracedrop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function downloaded(t, page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  const path = join(temporaryFolder(t), download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

export async function exportItem(app, name) {
  await app.settled();
  await app.page.getByRole("banner").getByRole("button", { name: "Export" }).click();
  return app.page.getByRole("menuitem", { name });
}

/** Chooses from the menu, and returns the path of the file. */
export const exported = async (t, app, name) => downloaded(t, app.page, await exportItem(app, name));

/** Saves a page with these boxes ticked, and returns its path. */
export async function savePage(t, app, ...ticks) {
  await (await exportItem(app, "Save as HTML")).click();
  for (const tick of ticks) {
    // A box may change the list, as cropping does.
    await app.settled();
    await app.page.getByRole("checkbox", { name: tick }).check();
  }
  return downloaded(t, app.page, app.page.getByRole("button", { name: "Save", exact: true }));
}

/** Opens a saved page in a new browser with no network. */
export const reopen = (t, path) => openPage(t, { url: pathToFileURL(path).href, state: "ready", offline: true });

const savedLines = (path) => readFileSync(path, "utf8").split('id="tracedrop-saved">\n')[1].split("</script>")[0].split("\n").slice(0, -1);

/** The files in a saved page, by name. */
export function filesIn(path) {
  const lines = savedLines(path).slice(1);
  const unpack = (line) => gunzipSync(Buffer.from(line, "base64"));
  return Object.fromEntries(lines.flatMap((line, at) => (at % 2 ? [] : [[JSON.parse(line).name, unpack(lines[at + 1])]])));
}

/** Everything that a saved page holds beside the viewer, as text to search. */
export const savedText = (path) => savedLines(path)[0] + Object.entries(filesIn(path)).flat().map((part) => part.toString("latin1")).join("\n");

/** The text of every note that shows. */
export async function allNotes({ page }) {
  await page.getByRole("button", { name: "Notes" }).click();
  await page.getByRole("textbox", { name: "Notes" }).waitFor();
  const texts = await page.getByRole("dialog", { name: "Notes" }).locator("textarea").evaluateAll((areas) => areas.map((area) => area.value));
  await page.keyboard.press("Escape");
  return texts.filter(Boolean).sort();
}

/** Opens the notes, types `text` if it is given, and returns what they hold. */
export async function notes({ page }, text) {
  await page.getByRole("button", { name: "Notes" }).click();
  const area = page.getByRole("textbox", { name: "Notes" });
  if (text) await area.fill(text);
  const value = await area.inputValue();
  await page.keyboard.press("Escape");
  return value;
}

/** Each marker's name, start and length. */
export async function markers(timeline) {
  const list = await timeline.panel("Markers");
  await list.getByRole("button", { name: "Add marker" }).waitFor();
  const read = (row) => [row.querySelector("input").value, ...[...row.querySelectorAll(":scope > span:not(.marker-owner)")].map((span) => span.textContent)];
  const rows = await Promise.all((await list.getByRole("listitem").all()).map((row) => row.evaluate(read)));
  await timeline.page.keyboard.press("Escape");
  return rows;
}
