// Perfetto's trace processor, the reference for Perfetto's protobuf and Chrome JSON.
import { openInTraceProcessor } from "../trace-processor.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

const FORMATS = /^(perfetto|chrome)/;

/** The base time that we add to a JSON file's times, and Perfetto does not. */
const BASE = `coalesce((SELECT value * iif(name = 'beginningOfTime', 1000, 1) FROM metadata
                        WHERE name IN ('baseTimeNanoseconds', 'beginningOfTime')), 0)`;

/** The names of Perfetto's functions, from the root of each of its stacks to the leaf. */
const THEIR_STACKS = `
  WITH RECURSIVE path(id, names) AS (
    SELECT NULL, NULL UNION ALL
    SELECT site.id, coalesce(names || ';', '') || coalesce(demangle(frame.name), nullif(frame.name, ''), '[unknown]')
    FROM path JOIN stack_profile_callsite site ON site.parent_id IS path.id JOIN stack_profile_frame frame ON frame.id = frame_id)`;
const OUR_STACKS = `
  WITH RECURSIVE path(id, names) AS (
    SELECT stack.id, name FROM stack JOIN frame ON frame.id = frame_id WHERE parent_id IS NULL UNION ALL
    SELECT stack.id, names || ';' || name FROM path JOIN stack ON parent_id = path.id JOIN frame ON frame.id = frame_id)`;

/**
 * What is compared, with the query that asks the trace processor for it and the query that asks Tracedrop. Perfetto makes up
 * its own ids for the threads of a JSON file, and reads few of its samples, so some questions are not asked of those.
 */
const QUESTIONS = [
  {
    what: "slices",
    columns: ["ts", "dur", "name"],
    // We draw interrupts, and keep them out of SQL.
    theirs: `SELECT ts, nullif(dur, -1), coalesce(nullif(slice.name, '[No name]'), '')
             FROM slice JOIN track ON track.id = track_id WHERE type NOT IN ('cpu_irq', 'cpu_softirq')`,
    // Perfetto puts `sys_` before the name of a system call.
    ours: `SELECT ts - ${BASE}, dur, iif(category = 'syscall' AND name NOT GLOB 'sys_[0-9]*', 'sys_' || name, name) FROM slice`,
  },
  {
    what: "counters",
    columns: ["ts", "value"],
    // We draw a CPU's frequency and idle state, and keep them out of SQL, as we do the curves that we derive. Our gaps are its zeros.
    theirs: `SELECT ts, value FROM counter JOIN track ON track.id = track_id WHERE type NOT IN ('cpu_frequency', 'cpu_idle')`,
    ours: `SELECT ts - ${BASE}, coalesce(value, 0) FROM counter`,
  },
  {
    what: "flows",
    columns: ["earlier ts", "later ts"],
    theirs: "SELECT min(a.ts, b.ts), max(a.ts, b.ts) FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in",
    ours: `SELECT min(a.ts, b.ts) - ${BASE}, max(a.ts, b.ts) - ${BASE}
           FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in`,
  },
  {
    what: "context switches",
    columns: ["ts", "cpu", "tid"],
    // Perfetto numbers the CPUs of each further machine from the next multiple of 4096.
    theirs: "SELECT ts, cpu % 4096, tid FROM sched JOIN thread USING (utid)",
    ours: "SELECT ts, cpu, coalesce(tid, 0) FROM sched LEFT JOIN thread USING (utid)",
  },
  {
    what: "threads with slices, samples or switches",
    columns: ["tid", "name", "pid", "process"],
    skipsJson: true,
    theirs: `SELECT DISTINCT tid, thread.name, pid, process.name FROM thread LEFT JOIN process USING (upid) WHERE tid != 0 AND utid IN (
               SELECT utid FROM slice JOIN thread_track ON thread_track.id = track_id WHERE type IN ('thread_execution', 'thread_track_event')
               UNION SELECT utid FROM sched UNION SELECT utid FROM perf_sample UNION SELECT utid FROM cpu_profile_stack_sample)`,
    ours: `SELECT DISTINCT tid, thread.name, pid, process.name FROM thread LEFT JOIN process USING (upid) WHERE tid != 0 AND utid IN (
             SELECT utid FROM slice JOIN track ON track.id = track_id UNION SELECT utid FROM sched UNION SELECT utid FROM sample)`,
  },
  {
    what: "samples",
    columns: ["ts", "tid", "stack"],
    skipsJson: true,
    theirs: `${THEIR_STACKS} SELECT ts, tid, names
             FROM (SELECT ts, utid, callsite_id FROM perf_sample UNION ALL SELECT ts, utid, callsite_id FROM cpu_profile_stack_sample)
             JOIN thread USING (utid) JOIN path ON path.id = callsite_id`,
    ours: `${OUR_STACKS} SELECT ts, tid, names FROM sample JOIN thread USING (utid) JOIN path ON path.id = stack_id`,
  },
];

/**
 * One query that answers all the questions, so that the file is read once. Each row starts with its question's place.
 * @param {typeof QUESTIONS} questions
 */
function together(questions) {
  const width = Math.max(...questions.map(({ columns }) => columns.length));
  const parts = questions.map(
    ({ columns, ours }, place) => `SELECT ${place} AS question, *${", NULL".repeat(width - columns.length)} FROM (${ours})`,
  );
  return parts.join(" UNION ALL ");
}

/** @type {Reference} */
export default {
  name: "Perfetto",
  reads: ({ formats, path, isFolder }) =>
    formats.some((format) => FORMATS.test(format)) || (!isFolder && /\.(pftrace|perfetto-trace)(\.gz)?$/.test(path)),
  async compare({ path, formats }) {
    const questions = QUESTIONS.filter(({ skipsJson }) => !(skipsJson && formats.includes("chrome-json")));
    const ask = await openInTraceProcessor(path);
    const ours = queryOrNothing(together(questions), path);
    return questions.map(({ what, columns, theirs }, place) => ({
      what: `${what} (${columns.join(", ")})`,
      theirs: ask(theirs),
      ours: ours.filter((row) => row[0] === place).map((row) => row.slice(1, 1 + columns.length)),
    }));
  },
};

/**
 * We refuse a trace that has no events, where Perfetto opens it with empty tables.
 * @type {typeof query}
 */
function queryOrNothing(sql, ...paths) {
  try {
    return query(sql, ...paths);
  } catch (error) {
    if (String(error).includes("it holds no usable events")) return [];
    throw error;
  }
}
