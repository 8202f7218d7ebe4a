import { existsSync, readFileSync } from "node:fs";

const SAMPLE_EVERY_MS = 25;

/** @param {number} pid */
function residentBytes(pid) {
  try {
    return Number(/^VmRSS:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024;
  } catch {
    return 0; // The process has ended.
  }
}

/** @param {import("playwright-core").Browser} browser */
async function processIds(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  return processInfo.map(({ id }) => id);
}

/**
 * What the browser's processes have read since they started, with the browser's own files. NaN on a system without /proc.
 * @param {import("playwright-core").Page} page
 */
export async function megabytesRead(page) {
  const browser = page.context().browser();
  if (!browser || !existsSync("/proc/self/io")) return NaN;
  const bytes = (/** @type {number} */ id) => Number(/^rchar: (\d+)/.exec(readFileSync(`/proc/${id}/io`, "utf8"))?.[1]);
  return (await processIds(browser)).reduce((sum, id) => sum + bytes(id), 0) / 1e6;
}

/**
 * Samples the resident memory of all the browser's processes.
 * The function that it returns stops that, and gives the peak growth in MB, or NaN on a system without /proc.
 * @param {import("playwright-core").Browser} browser
 */
export async function watchMemory(browser) {
  if (!existsSync("/proc/self/status")) return () => NaN;
  const ids = await processIds(browser);
  const total = () => ids.reduce((sum, id) => sum + residentBytes(id), 0);
  const before = total();
  let peak = before;
  const timer = setInterval(() => (peak = Math.max(peak, total())), SAMPLE_EVERY_MS).unref();
  return () => {
    clearInterval(timer);
    return (Math.max(peak, total()) - before) / 1e6;
  };
}
