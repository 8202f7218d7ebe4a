import { measureAggregates } from "../aggregates.mjs";
import { generateWith } from "../python.mjs";
import { measureTimeline } from "../timeline.mjs";
import { perfetto } from "../viewers.mjs";

/** @type {import("../types.js").Case[]} */
export default ["calls", "gpu", "service"].map((shape) => ({
  name: shape,
  extension: ".json",
  generate: (path, megabytes) => generateWith("make_trace.py", shape, megabytes, path),
  peer: perfetto,
  measure: async (page) => ({ ...(await measureTimeline(page)), ...(await measureAggregates(page)) }),
}));
