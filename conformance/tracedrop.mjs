// Our side of every comparison: the native command.
import { output } from "./tools.mjs";

/** @import { Row } from "./types.js" */

/** A JSON string, which is passed over, or a whole number that may be too long for a `number`. */
const STRING_OR_LONG_INTEGER = /"(?:[^"\\]|\\.)*"|(?<=: )(-?\d{16,})(?=[,}])/g;

/**
 * The rows of a query over files that are opened together. It throws if none of them can be read.
 * @param {string} sql
 * @param {...string} paths
 * @returns {Row[]}
 */
export function query(sql, ...paths) {
  const command = process.env.TRACEDROP_CLI ?? "target/release/tracedrop";
  const json = output(command, ["sql", sql, ...paths, "--format", "json"]);
  const exact = json.replace(STRING_OR_LONG_INTEGER, (text, digits) => (digits ? `["${digits}"]` : text));
  return JSON.parse(exact).map((/** @type {object} */ row) =>
    Object.values(row).map((cell) => (Array.isArray(cell) ? BigInt(cell[0]) : cell)),
  );
}
