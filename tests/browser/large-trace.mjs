// A trace of about 9 MB, which the page reads as a stream.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const COUNT = 130_000;

export const TOTALS_QUERY = "select count(*) as count, sum(ts) as starts from slice";
export const LARGE_TRACE_TOTALS = { count: COUNT, starts: (1000 * COUNT * (COUNT - 1)) / 2 };

/** The path of a file whose slices are all called `name`. It lasts as long as test `t`. */
export function largeTrace(t, name) {
  const folder = mkdtempSync(join(tmpdir(), "tracedrop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const events = Array.from({ length: COUNT }, (_, ts) => ({ ph: "X", name, cat: "large", pid: 1, tid: 1, ts, dur: 1 }));
  writeFileSync(join(folder, `${name}.json`), JSON.stringify(events));
  return join(folder, `${name}.json`);
}
