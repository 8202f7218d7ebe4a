// babeltrace2, the reference for the Common Trace Format. It reads CTF 2 from version 2.1 on.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { output } from "../tools.mjs";
import { query } from "../tracedrop.mjs";

/** @import { Cell, Reference, Row } from "../types.js" */

const INSTALL = "sudo apt-get install babeltrace2";
/** LTTng writes the kernel's priority less this. */
const REAL_TIME_LEVELS = 100;

const STRING = String.raw`"((?:[^"\\]|\\.)*)"`;
const NUMBER = String.raw`(-?(?:0x[\dA-Fa-f]+|0b[01]+|\d[\d.e+-]*))`;
/** A field's name or an item's index, or else a value: an enum with its first label, a string, a number or a boolean. */
const TOKEN = new RegExp(
  String.raw`(?:([\w.]+)|\[\d+\]) = |\( (?:${STRING}[^:]*|<unknown> ): container = ${NUMBER} \)|${STRING}|${NUMBER}|(true|false)`,
  "g",
);

/**
 * babeltrace2 prints reals to six digits.
 * @param {Cell} value
 */
const rounded = (value) => (typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value);

/** @param {string} text */
function parseNumber(text) {
  if (/^0[0-7]+$/.test(text)) return BigInt(`0o${text}`);
  return /^(-?\d+|0[xb].*)$/.test(text) ? BigInt(text) : Number(text);
}

/**
 * The values in a structure as babeltrace2 prints it, at any depth, each with the name that came last before it.
 * @param {string} text
 * @returns {[string, Cell][]}
 */
function valuesIn(text) {
  /** @type {[string, Cell][]} */
  const values = [];
  let name = "";
  for (const [, key, label, container, string, number, truth] of text.matchAll(TOKEN)) {
    const [words, digits] = [label ?? string, container ?? number];
    if (words !== undefined) values.push([name, words.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter))]);
    else if (digits !== undefined) values.push([name, parseNumber(digits)]);
    else if (truth) values.push([name, Number(truth === "true")]);
    else name = key ?? name;
  }
  return values;
}

/** @param {string} path */
function readEvents(path) {
  const lines = output("babeltrace2", ["--log-level=NONE", path, "--clock-seconds", "--no-delta", "--names=all"], { install: INSTALL }).split("\n");
  return lines.filter(Boolean).map((line) => {
    const [context = "", payload = ""] = line.split("event.fields = ");
    return {
      ts: BigInt(context.match(/timestamp = (-?\d+\.\d{9})/)?.[1]?.replace(".", "") ?? 0),
      name: context.match(/(?:^|, )name = ([^,]*)/)?.[1] ?? "",
      cpu: Number(context.match(/cpu_id = (\d+)/)?.[1]),
      values: valuesIn(payload),
    };
  });
}

/** @type {Reference} */
export default {
  name: "babeltrace2",
  reads: ({ isFolder, path }) => isFolder && existsSync(join(path, "metadata")),
  compare({ path }) {
    const events = readEvents(path);
    /** @param {string} what @param {Row[]} theirs @param {string} sql */
    const comparison = (what, theirs, sql) => ({ what, theirs, ours: query(sql, path).map((row) => row.map(rounded)) });
    const isKernel = query("SELECT 1 FROM metadata WHERE name = 'domain' AND value = 'kernel' UNION SELECT 1 FROM sched", path).length > 0;
    if (!isKernel) {
      return [
        comparison("events (ts, name)", events.map(({ ts, name }) => [ts, name]), "SELECT ts, name FROM slice"),
        comparison(
          "fields (ts, event, value)",
          events.flatMap(({ ts, name, values }) => values.map(([, value]) => [ts, name, value])),
          `SELECT ts, name, leaf.atom FROM slice, slice_args(slice.id) AS field,
           json_tree(iif(field.value GLOB '[[{]*' AND json_valid(field.value), field.value, json_quote(field.value))) AS leaf
           WHERE leaf.atom IS NOT NULL`,
        ),
      ];
    }
    const switches = events.filter(({ name }) => name === "sched_switch").map(({ ts, cpu, values }) => {
      const fields = Object.fromEntries(values);
      return [ts, cpu, fields.next_tid ?? null, Number(fields.next_prio) + REAL_TIME_LEVELS];
    });
    const calls = events.flatMap(({ ts, name }) => {
      const call = name.match(/^(?:compat_)?(?:syscall_entry|sys)_(.*)/)?.[1];
      return call ? [[ts, call]] : [];
    });
    return [
      comparison(
        "context switches (ts, cpu, tid, priority)",
        switches,
        "SELECT ts, cpu, coalesce(tid, 0) AS tid, priority FROM sched LEFT JOIN thread USING (utid)",
      ),
      comparison("system calls (ts, name)", calls, "SELECT ts, name FROM slice WHERE category = 'syscall'"),
      comparison("first event (ts)", [[events[0]?.ts ?? null]], "SELECT start_ts FROM run"),
    ];
  },
};
