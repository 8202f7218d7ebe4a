import { readFileSync } from "node:fs";
import { timeClick } from "../aggregates.mjs";
import { python } from "../python.mjs";

/** The raw files of a vLLM capture with two workers take about this much. */
const REQUESTS_PER_MEGABYTE = 62.5;

/** @type {import("../types.js").Case[]} */
export default [
  {
    name: "serving",
    extension: "",
    megabytes: 800,
    generate(path, megabytes) {
      const [truth, requests] = [`${path}.truth.json`, Math.round(megabytes * REQUESTS_PER_MEGABYTE)];
      python("bench/inputs/make_serving_raw.py", path, "--truth", truth, "--requests", String(requests));
      const { request_count, batch_count, reply_tokens } = JSON.parse(readFileSync(truth, "utf8"));
      return { requests: request_count, steps: batch_count, reply_tokens };
    },
    totals: {
      requests: "select count(*) from request",
      steps: "select count(*) from serving_step",
      reply_tokens: "select sum(reply_tokens) from request",
    },
    queries: { "slowest requests": "select rid, ttft_ns from request order by ttft_ns desc limit 10" },
    async measure(page) {
      /** @param {"tab" | "button"} role @param {string} name */
      const timed = (role, name) => page.getByRole(role, { name, exact: true }).first().evaluate(timeClick);
      return {
        "serving ms": await timed("tab", "Serving"),
        "waterfall ms": await timed("tab", "Requests"),
        "distributions ms": await timed("tab", "Distributions"),
        "zoom ms": await timed("button", "Zoom in"),
        "whole ms": await timed("button", "Whole capture"),
      };
    },
  },
];
