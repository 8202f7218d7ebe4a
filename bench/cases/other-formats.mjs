import { recordChromium } from "../inputs/record-chromium.mjs";
import { generateWith } from "../python.mjs";
import { measureTour } from "../tour.mjs";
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
  measure: measureTour,
});

/** @type {Case[]} */
export default [
  {
    name: "chromium-proto",
    extension: ".pftrace",
    megabytes: 100,
    generate: (path, megabytes) => recordChromium(path, "proto", megabytes).then(() => ({})),
    peer: perfetto,
    measure: measureTour,
  },
  generated("pprof", ".pb", speedscope),
  generated("speedscope", ".speedscope.json", speedscope),
  generated("firefox", ".json"),
  generated("csv", ".csv"),
];
