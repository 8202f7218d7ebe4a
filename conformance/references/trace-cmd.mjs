// `trace-cmd report`, the reference for trace.dat.
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference } from "../types.js" */

const INSTALL = "sudo apt-get install trace-cmd";
/** The flags between the CPU and the time are there from version 3.2 on. */
const EVENT = /-\d+ +\[(\d+)\] +(?:[\w.]{4,6} +)?(\d+)\.(\d{9}): (\w+): +(.*)/;

/** @type {Reference} */
export default {
  name: "trace-cmd",
  // trace-cmd reads a trace.dat only as it wrote it, and not inside gzip.
  reads: ({ formats, path }) => formats.includes("trace-dat") && !/\.(gz|zst)$/.test(path),
  compare({ path }) {
    // -N keeps the kernel's own wording, and -t gives nanoseconds.
    const report = output("trace-cmd", ["report", "-N", "-t", "-i", path], { install: INSTALL });
    const events = report.split("\n").flatMap((line) => {
      const [, cpu, seconds, nanoseconds, name, fields = ""] = line.match(EVENT) ?? [];
      return name ? [{ ts: BigInt(`${seconds}${nanoseconds}`), cpu: Number(cpu), name, fields }] : [];
    });
    const switches = events.flatMap(({ ts, cpu, name, fields }) => {
      const [, tid, priority] = fields.match(/ next_pid=(\d+) next_prio=(-?\d+)$/) ?? [];
      return name === "sched_switch" ? [[ts, cpu, Number(tid), Number(priority)]] : [];
    });
    const markers = events.flatMap(({ ts, name, fields }) => {
      const begun = fields.match(/^[^ ]+: B\|\d+\|(.*)/)?.[1];
      return name === "print" && begun !== undefined ? [[ts, begun]] : [];
    });
    const losses = [...report.matchAll(/CPU:\d+ \[(\d*) ?EVENTS DROPPED\]/g)];
    const lost = Math.max(losses.length, losses.reduce((sum, [, count]) => sum + Number(count), 0));
    return [
      {
        what: "context switches (ts, cpu, tid, priority)",
        theirs: switches,
        ours: query("SELECT ts, cpu, coalesce(tid, 0) AS tid, priority FROM sched LEFT JOIN thread USING (utid)", path),
      },
      {
        what: "markers that begin a slice (ts, name)",
        theirs: markers,
        ours: query("SELECT ts, slice.name FROM slice JOIN track ON track.id = track_id WHERE category IS NULL AND track.kind = 'thread' AND slice.kind != 'instant'", path),
      },
      { what: "first event (ts)", theirs: [[events[0]?.ts ?? null]], ours: query("SELECT start_ts FROM run", path) },
      { what: "lost events (count)", theirs: [[lost]], ours: query("SELECT total(count) FROM import_problem WHERE kind = 'lost_events'", path) },
    ];
  },
};
