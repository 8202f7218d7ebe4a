// Finds and starts Chromium, for the browser tests and the benchmarks.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/**
 * The first of `names` that is on PATH, or else the first of `paths` that exists.
 * @param {string[]} names
 * @param {string[]} paths
 */
export function findProgram(names, paths) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  return [...onPath, ...paths].find(existsSync);
}

/** The browser's path: `$CHROMIUM`, or the first that is installed. */
export const findChromium = () => process.env.CHROMIUM || findProgram(NAMES, MAC_APPS);

/** @param {string[]} moreArgs */
export function launchChromium(moreArgs = []) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  // Playwright's default moves shared memory onto the disk, which no desktop browser does.
  const ignoreDefaultArgs = ["--disable-dev-shm-usage"];
  return chromium.launch({ executablePath, ignoreDefaultArgs, args: ["--disable-gpu", "--disable-quic", ...moreArgs] });
}
