/**
 * Watches the page's main thread. The function that it returns stops that, and gives the longest task in milliseconds.
 * The browser reports only tasks of over 50 ms, so 0 means that there was none.
 * @param {import("playwright-core").Page} page
 */
export async function watchLongTasks(page) {
  const stop = await page.evaluateHandle(() => {
    /** @type {PerformanceEntry[]} */
    const tasks = [];
    const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
    observer.observe({ type: "longtask" });
    return () => {
      tasks.push(...observer.takeRecords());
      observer.disconnect();
      return Math.max(0, ...tasks.map((task) => task.duration));
    };
  });
  return () => stop.evaluate((longest) => longest());
}
