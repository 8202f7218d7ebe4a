import { measureAggregates } from "../aggregates.mjs";
import { generateWith } from "../python.mjs";
import { measureTimeline } from "../timeline.mjs";
import { perfetto } from "../viewers.mjs";

/** @type {import("../types.js").Case[]} */
export default [
  {
    name: "viztracer",
    extension: ".json",
    generate: (path, megabytes) => generateWith("record_viztracer.py", megabytes, path),
    peer: perfetto,
    measure: async (page) => ({ ...(await measureTimeline(page)), ...(await measureAggregates(page)) }),
  },
];
