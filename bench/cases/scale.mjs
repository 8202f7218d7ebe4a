// Inputs that are extreme in one respect. No peer is timed on them.
import { measureAggregates, measureHotspots, timeClick } from "../aggregates.mjs";
import { megabytesRead } from "../memory.mjs";
import { generateWith } from "../python.mjs";
import { measureTimeline } from "../timeline.mjs";

/** @import { Page } from "playwright-core" */
/** @import { Case } from "../types.js" */

/**
 * @param {string} name
 * @param {string} extension
 * @param {number} megabytes
 * @returns {Case}
 */
const generated = (name, extension, megabytes) => ({
  name: `scale-${name}`,
  extension,
  megabytes,
  generate: (path, megabytes) => generateWith("make_scale.py", name, megabytes, path),
});

/**
 * The page opens on the table's curve, with its first rows below.
 * @param {Page} page
 */
async function measureDatabase(page) {
  await page.getByRole("grid", { name: "Curve data" }).getByRole("gridcell").first().waitFor();
  return { "read MB": await megabytesRead(page) };
}

/** @type {Case[]} */
export default [
  {
    ...generated("tracks", ".json", 100),
    totals: { tracks: "select count(*) from track" },
    measure: async (page) => ({ ...(await measureTimeline(page)), ...(await measureAggregates(page)) }),
  },
  {
    ...generated("samples", ".cpuprofile", 200),
    totals: { samples: "select count(*) from sample" },
    queries: { "by stack": "select stack_id, sum(weight) as total from sample group by stack_id order by total desc limit 20" },
    measure: async (page) => ({
      ...(await measureHotspots(page)),
      "flame ms": await page.getByRole("tab", { name: "Flame graph" }).evaluate(timeClick),
    }),
  },
  {
    ...generated("sqlite", ".db", 2000),
    queries: {},
    measure: measureDatabase,
  },
];
