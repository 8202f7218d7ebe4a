// Reads grids, and fills one from the SQL page.
import { openPage } from "./harness.mjs";

/** Waits until the screen has caught up with the state. */
export async function idle(page) {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  await page.waitForSelector("html:not([data-busy])", { state: "attached" });
}

/** The text of each cell of the rows that are in view. */
export async function rowsOf(grid) {
  await idle(grid.page());
  return grid.evaluate((grid) => {
    const top = grid.firstElementChild.getBoundingClientRect().bottom;
    const bottom = grid.getBoundingClientRect().top + grid.clientHeight;
    const isInView = ({ y, height }) => y + height / 2 > top && y + height / 2 < bottom;
    const rows = [...grid.querySelectorAll("[aria-rowindex]")].filter((row) => isInView(row.getBoundingClientRect()));
    return rows.map((row) => [...row.children].map((cell) => cell.textContent));
  });
}

export async function openSql(t, ...files) {
  const app = await openPage(t, { permissions: ["clipboard-read", "clipboard-write"] });
  const { page } = app;
  await app.open(...files);
  await page.getByRole("tab", { name: "SQL" }).click();
  const editor = page.getByRole("textbox", { name: "Query" });
  const run = async (sql) => {
    await editor.fill(sql);
    await editor.press("Control+Enter");
    await idle(page);
  };
  return { app, page, editor, run, grid: page.getByRole("grid", { name: "Query result" }) };
}
