// Traces of awkward shapes, each with a million slices. No peer is timed on them.
import { generateWith } from "../python.mjs";
import { measureTour } from "../tour.mjs";

/** @type {import("../types.js").Case[]} */
export default ["flat", "deep", "names", "reversed", "overlaps", "files"].map((shape) => ({
  name: `shape-${shape}`,
  extension: shape === "files" ? "" : ".json",
  megabytes: 100,
  generate: (path, megabytes) => generateWith("make_shape.py", shape, megabytes, path),
  measure: measureTour,
}));
