// Perfetto's trace processor, the reference for Perfetto's protobuf and Chrome JSON.
import { openInTraceProcessor } from "../trace-processor.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

const FORMATS = /^(perfetto|chrome)/;

/** What is compared, with the query that asks the trace processor for it and the query that asks Tracedrop. */
const QUESTIONS = [
  {
    what: "slices (ts, dur, name, tid)",
    theirs: `SELECT ts, nullif(dur, -1), coalesce(slice.name, ''), tid
             FROM slice LEFT JOIN thread_track ON thread_track.id = track_id LEFT JOIN thread USING (utid)`,
    ours: `SELECT ts, dur, slice.name, iif(track.kind = 'thread', tid, NULL) AS tid
           FROM slice JOIN track ON track.id = track_id LEFT JOIN thread USING (utid)`,
  },
  {
    what: "counters (ts, value)",
    theirs: "SELECT ts, value FROM counter",
    ours: "SELECT ts, value FROM counter WHERE value IS NOT NULL",
  },
  {
    what: "flows (ts of the source, ts of the target)",
    theirs: "SELECT a.ts, b.ts FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in",
    ours: "SELECT a.ts, b.ts FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in",
  },
  {
    what: "context switches (ts, cpu, tid)",
    theirs: "SELECT ts, cpu, tid FROM sched JOIN thread USING (utid)",
    ours: "SELECT ts, cpu, coalesce(tid, 0) AS tid FROM sched LEFT JOIN thread USING (utid)",
  },
];

/** @type {Reference} */
export default {
  name: "Perfetto",
  reads: ({ formats, path, isFolder }) =>
    formats.some((format) => FORMATS.test(format)) || (!isFolder && /\.(pftrace|perfetto-trace)(\.gz)?$/.test(path)),
  async compare({ path }) {
    const ask = await openInTraceProcessor(path);
    return QUESTIONS.map(({ what, theirs, ours }) => ({ what, theirs: ask(theirs), ours: query(ours, path) }));
  },
};
