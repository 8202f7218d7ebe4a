import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { measureAggregates, measureHotspots } from "../aggregates.mjs";
import { prepareInput } from "../input.mjs";
import { recordChromium } from "../inputs/record-chromium.mjs";
import { generateWith } from "../python.mjs";
import { EVERYDAY_QUERIES, LOOKUP_QUERIES, SLICE_QUERIES } from "../queries.mjs";
import { measureTimeline } from "../timeline.mjs";
import { perfetto } from "../viewers.mjs";

/** @import { Case } from "../types.js" */

/** @type {Case["measure"]} */
const measure = async (page) => ({ ...(await measureTimeline(page)), ...(await measureAggregates(page)) });

/** @type {Case["measure"]} */
const measureAtScale = async (page, opening) => ({ ...(await measure(page, opening)), ...(await measureHotspots(page)) });

/**
 * @param {string} shape
 * @returns {Case}
 */
const generated = (shape) => ({
  name: shape,
  extension: ".json",
  generate: (path, megabytes) => generateWith("make_trace.py", shape, megabytes, path),
  measure,
});

const BY_PARENT = "select p.name, count(*) as n from slice c join slice p on c.parent_id = p.id group by 1 order by n desc limit 20";

/** @type {Case[]} */
const plain = [
  { ...generated("calls"), queries: { ...SLICE_QUERIES, "by parent": BY_PARENT } },
  ...["gpu", "service"].map(generated),
  { ...generated("viztracer"), generate: (path, megabytes) => generateWith("record_viztracer.py", megabytes, path) },
  { ...generated("chromium-json"), generate: (path, megabytes) => recordChromium(path, "json", megabytes).then(() => ({})) },
];

/**
 * @param {Case} original
 * @returns {Case}
 */
const gzipped = (original) => ({
  name: `${original.name}-gzip`,
  extension: ".json.gz",
  async generate(path, megabytes) {
    const input = await prepareInput(original, megabytes);
    await pipeline(createReadStream(input.path), createGzip(), createWriteStream(path));
    return input.totals;
  },
  queries: {},
});

/** @type {Case} */
const startUp = { ...generated("calls"), name: "start-up", megabytes: 1, includesStart: true, queries: {}, measure: undefined };

/** @type {(name: string, differences: Partial<Case>) => Case} */
const onGpuTrace = (name, differences) => ({ ...generated("gpu"), name, input: "gpu", measure: undefined, ...differences });

const cold = onGpuTrace("gpu-cold", { isCold: true, queries: {} });
const everyday = onGpuTrace("gpu-everyday", { queries: EVERYDAY_QUERIES });
// Tracedrop rewrites no query that follows another statement, or that names a collation.
const asTyped = Object.entries(EVERYDAY_QUERIES).map(([name, sql]) => [name, `select 'a' collate binary; ${sql}`]);
const everydayAsTyped = onGpuTrace("gpu-everyday-as-typed", { queries: Object.fromEntries(asTyped) });

/** @type {Case[]} */
export default [
  ...[...plain, ...plain.map(gzipped), cold, everyday, everydayAsTyped, startUp].map((benchCase) => ({ ...benchCase, peer: perfetto })),
  onGpuTrace("gpu-lookups", { queries: LOOKUP_QUERIES }),
  ...["calls", "service"].map((shape) => ({ ...generated(shape), name: `${shape}-3gb`, megabytes: 3000, measure: measureAtScale })),
  ...["calls", "gpu"].map((shape) => ({ ...generated(shape), name: `${shape}-10gb`, megabytes: 10_000, queries: {} })),
];
