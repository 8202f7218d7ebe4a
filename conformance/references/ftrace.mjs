// Perfetto's trace processor as the reference for ftrace text, of which it reads the markers and the context switches.
import { openInTraceProcessor } from "../trace-processor.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

/**
 * The trace processor reads a time through a float, and can be a nanosecond short.
 * @param {string} column
 */
const microseconds = (column) => `(${column} + 500) / 1000`;
const [TS, DUR] = [microseconds("ts"), microseconds("nullif(dur, -1)")];

/** What is compared, with the query that asks the trace processor for it and the query that asks Tracedrop. */
const QUESTIONS = [
  {
    what: "slices of markers (µs, length, name)",
    theirs: `SELECT ${TS}, ${DUR}, name FROM slice WHERE category IS NULL`,
    ours: `SELECT ${TS}, ${DUR}, name FROM slice WHERE category IS NULL`,
  },
  {
    what: "counters of markers (µs, value)",
    theirs: `SELECT ${TS}, value FROM counter JOIN process_counter_track AS track ON track.id = track_id`,
    ours: `SELECT ${TS}, value FROM counter`,
  },
  {
    what: "context switches (µs, cpu, tid, priority)",
    theirs: `SELECT ${TS}, cpu, tid, priority FROM sched JOIN thread USING (utid)`,
    ours: `SELECT ${TS}, cpu, coalesce(tid, 0), priority FROM sched LEFT JOIN thread USING (utid)`,
  },
];

/** @type {Reference} */
export default {
  name: "Perfetto",
  reads: ({ formats }) => formats.includes("ftrace") || formats.includes("systrace"),
  async compare({ path }) {
    const ask = await openInTraceProcessor(path);
    return QUESTIONS.map(({ what, theirs, ours }) => ({ what, theirs: ask(theirs), ours: query(ours, path) }));
  },
};
