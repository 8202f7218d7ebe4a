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

/**
 * Samples the resident memory of all the browser's processes.
 * The function that it returns stops that, and gives the peak growth in MB, or NaN on a system without /proc.
 * @param {import("playwright-core").Browser} browser
 */
export async function watchMemory(browser) {
  if (!existsSync("/proc/self/status")) return () => NaN;
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const total = () => processInfo.reduce((sum, { id }) => sum + residentBytes(id), 0);
  const before = total();
  let peak = before;
  const timer = setInterval(() => (peak = Math.max(peak, total())), SAMPLE_EVERY_MS).unref();
  return () => {
    clearInterval(timer);
    return (Math.max(peak, total()) - before) / 1e6;
  };
}
