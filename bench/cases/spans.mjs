import { timeClick } from "../aggregates.mjs";
import { generateWith } from "../python.mjs";

const SPANS_PER_MEGABYTE = 1_000_000 / 360;
/** With the client's record and the server's span of each. */
const REQUESTS_PER_MEGABYTE = 100_000 / 180;

/**
 * Times a click on each of the tabs, in turn.
 * @param {string[]} names
 * @returns {import("../types.js").Case["measure"]}
 */
const visiting = (names) => async (page) => {
  /** @type {import("../types.js").Figures} */
  const figures = {};
  for (const name of names) {
    figures[`${name.toLowerCase()} ms`] = await page.getByRole("tab", { name, exact: true }).first().evaluate(timeClick);
  }
  return figures;
};

/** @type {import("../types.js").Case[]} */
export default [
  {
    name: "spans",
    extension: ".jsonl",
    megabytes: 360,
    generate: (path, megabytes) => generateWith("make_spans.py", path, "--spans", Math.round(megabytes * SPANS_PER_MEGABYTE)),
    totals: {
      spans: "select count(*) from span",
      traces: "select count(*) from span_trace",
      errors: "select sum(errors) from span_trace",
    },
    queries: { "slowest traces": "select trace_id, dur from span_trace order by dur desc limit 10" },
    measure: visiting(["Timeline", "Flame graph", "Traces"]),
  },
  {
    name: "spans-requests",
    extension: "",
    megabytes: 180,
    generate: (path, megabytes) =>
      generateWith(
        "make_requests.py",
        path,
        ...["--formats", "aiperf", "vllm-spans", "--fault", "stall", "--requests", Math.round(megabytes * REQUESTS_PER_MEGABYTE)],
      ),
    totals: {
      requests: "select count(outside_ns) from request",
      reply_tokens: "select sum(reply_tokens) from request",
    },
    queries: { "slowest requests": "select rid, ttft_ns from request order by ttft_ns desc limit 10" },
    measure: visiting(["Serving", "Requests", "Distributions", "Over time"]),
  },
];
