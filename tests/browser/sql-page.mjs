// Drives the SQL page.
import { idle, openPage } from "./harness.mjs";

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
