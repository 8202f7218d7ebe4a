/**
 * How long the browser takes merely to stream `path`, in milliseconds. No import can be faster.
 * @param {import("playwright-core").Page} page
 * @param {string} path
 */
export async function timeReading(page, path) {
  await page.goto("about:blank");
  await page.setContent("<input type=file>");
  await page.setInputFiles("input", path);
  return page.evaluate(async () => {
    const [file] = document.querySelector("input")?.files ?? [];
    const [reader, start] = [file.stream().getReader(), performance.now()];
    while (!(await reader.read()).done);
    return performance.now() - start;
  });
}
