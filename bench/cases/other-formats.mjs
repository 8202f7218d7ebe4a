import { recordChromium } from "../inputs/record-chromium.mjs";
import { generateWith } from "../python.mjs";
import { perfetto, speedscope } from "../viewers.mjs";

/** @import { Case, Viewer } from "../types.js" */

/**
 * @param {string} name
 * @param {string} extension
 * @param {Viewer} [peer]
 * @returns {Case}
 */
const generated = (name, extension, peer) => ({
  name,
  extension,
  megabytes: 100,
  generate: (path, megabytes) => generateWith("make_profile.py", name, megabytes, path),
  totals: { samples: "select count(*) from sample", weight: "select sum(weight) from sample", rows: "select count(*) from csv.csv" },
  queries: {},
  peer,
});

/**
 * @param {"json" | "proto"} format
 * @param {string} extension
 * @param {number} megabytes
 * @returns {Case}
 */
const recorded = (format, extension, megabytes) => ({
  name: `chromium-${format}`,
  extension,
  megabytes,
  generate: (path, megabytes) => recordChromium(path, format, megabytes).then(() => ({})),
  peer: perfetto,
});

/** @type {Case[]} */
export default [
  recorded("json", ".json", 300),
  recorded("proto", ".pftrace", 100),
  generated("pprof", ".pb", speedscope),
  generated("speedscope", ".speedscope.json", speedscope),
  generated("firefox", ".json"),
  generated("csv", ".csv"),
];
