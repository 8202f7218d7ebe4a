// Drives the Export menu.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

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
  for (const tick of ticks) await app.page.getByLabel(tick).check();
  return downloaded(t, app.page, app.page.getByRole("button", { name: "Save", exact: true }));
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
  const read = (row) => [row.querySelector("input").value, ...[...row.querySelectorAll(":scope > span")].map((span) => span.textContent)];
  const rows = await Promise.all((await list.getByRole("listitem").all()).map((row) => row.evaluate(read)));
  await timeline.page.keyboard.press("Escape");
  return rows;
}
