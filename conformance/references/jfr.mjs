// The JDK's `jfr print`, the reference for Java Flight Recorder's files.
import { ourStacks, summed } from "../stacks.mjs";
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Reference, Row } from "../types.js" */

/** @type {Record<string, [event: string, weight: (values: any) => number]>} */
const SAMPLED = {
  "jdk.ExecutionSample": ["execution", () => 1],
  "jdk.NativeMethodSample": ["native", () => 1],
  "jdk.CPUTimeSample": ["cpu", (values) => nanoseconds(values.samplingPeriod)],
  "profiler.WallClockSample": ["wall", (values) => values.samples],
  "jdk.ObjectAllocationSample": ["allocation", (values) => values.weight],
  "jdk.ObjectAllocationInNewTLAB": ["TLAB allocation", (values) => values.tlabSize || values.allocationSize],
  "jdk.ObjectAllocationOutsideTLAB": ["TLAB allocation", (values) => values.allocationSize],
  "jdk.JavaMonitorEnter": ["lock", (values) => nanoseconds(values.duration)],
  "jdk.ThreadPark": ["park", (values) => nanoseconds(values.duration)],
  "jdk.JavaMonitorWait": ["monitor wait", (values) => nanoseconds(values.duration)],
};
const COLLECTIONS = ["jdk.GCPhasePause", "jdk.GarbageCollection"];

/** @param {string} duration Such as `PT1M0.25S`. */
function nanoseconds(duration) {
  const [, hours = 0, minutes = 0, seconds = 0] = /PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?/.exec(duration) ?? [];
  return Math.round((Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1e9);
}

/** @param {string} time Such as `2027-01-02T20:06:37.521043340Z`. */
function since1970(time) {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? "";
  return BigInt(Date.parse(time.replace(/\.\d+/, ""))) * 1_000_000n + BigInt(fraction.padEnd(9, "0"));
}

/**
 * The names are compared without their classes and parameters, which the JSON spells in the JVM's own way.
 * @param {any} trace
 */
function stackText(trace) {
  const frames = (trace?.frames ?? []).filter((/** @type {any} */ frame) => !frame.method.hidden);
  const texts = frames.map((/** @type {any} */ frame) => `${frame.method.name}:${Math.max(frame.lineNumber, 0)}`);
  return [...texts, ...(trace?.truncated ? ["[stack cut: too deep]:0"] : [])].reverse().join(";");
}

/** @type {Reference} */
export default {
  name: "jfr print",
  reads: ({ formats, path }) => formats.includes("jfr") && !path.endsWith(".gz"),
  compare({ path }) {
    const types = [...Object.keys(SAMPLED), ...COLLECTIONS].join();
    const printed = output("jfr", ["print", "--json", "--stack-depth", "4096", "--events", types, path], {
      install: "sudo apt-get install default-jdk-headless",
    });
    const [stacks, samples, slices] = /** @type {Row[][]} */ ([[], [], []]);
    for (const { type, values } of JSON.parse(printed).recording.events) {
      if (COLLECTIONS.includes(type)) {
        slices.push([values.name, since1970(values.startTime), nanoseconds(values.duration)]);
        continue;
      }
      const [[event, weigh], thread] = [SAMPLED[type], values.sampledThread ?? values.eventThread];
      stacks.push([event, stackText(values.stackTrace), weigh(values)]);
      samples.push([event, since1970(values.startTime), thread?.javaName || thread?.osName || null]);
    }
    const ours = ourStacks(path, "iif(file IS NULL, name, char(1) || name || char(2)) || ':' || coalesce(line, 0)");
    const withoutClasses = (/** @type {string} */ stack) =>
      stack.replace(/\p{Cc}[^(]*\.([^.(]*)\([^)]*\)\p{Cc}/gu, "$1");
    return [
      {
        what: "stacks (event, methods with lines, weight)",
        theirs: summed(stacks),
        ours: summed(ours.map(([event, stack, weight]) => [event, withoutClasses(String(stack)), weight])),
      },
      {
        what: "samples (event, ts, thread)",
        theirs: samples,
        ours: query("SELECT event, ts, name FROM sample JOIN thread USING (utid)", path),
      },
      { what: "collections (name, ts, dur)", theirs: slices, ours: query("SELECT name, ts, dur FROM slice", path) },
    ];
  },
};
