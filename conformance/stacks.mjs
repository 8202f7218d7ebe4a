// Sampled stacks as rows, which the references of all profile formats compare.
import { query } from "./tracedrop.mjs";

/** @import { Row } from "./types.js" */

/**
 * Our summed weights: a row of the event, the stack as `root;…;leaf`, and the weight.
 * @param {string} path
 * @param {string} frame SQL for the text of a row of `frame`. It is NULL to leave out a frame that has a caller.
 */
export function ourStacks(path, frame) {
  return query(
    `WITH RECURSIVE path(id, text) AS (
       SELECT stack.id, ${frame} FROM stack JOIN frame ON frame.id = frame_id WHERE parent_id IS NULL
       UNION ALL SELECT stack.id, text || coalesce(';' || ${frame}, '')
       FROM path JOIN child ON caller = path.id JOIN stack ON stack.id = callee JOIN frame ON frame.id = frame_id),
     child AS MATERIALIZED (SELECT parent_id AS caller, id AS callee FROM stack),
     summed AS MATERIALIZED (SELECT event, stack_id, sum(weight) AS weight FROM sample GROUP BY 1, 2)
     SELECT event, coalesce(text, '') AS stack, sum(weight) AS weight FROM summed LEFT JOIN path ON path.id = stack_id
     GROUP BY 1, 2 HAVING sum(weight) != 0`,
    path,
  );
}

/**
 * Adds up the last cells of the rows that are otherwise equal, and leaves out the sums that are zero.
 * @param {Row[]} rows
 * @returns {Row[]}
 */
export function summed(rows) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const row of rows) {
    const key = JSON.stringify(row.slice(0, -1));
    sums.set(key, (sums.get(key) ?? 0) + Number(row.at(-1)));
  }
  return [...sums].filter(([, sum]) => sum !== 0).map(([key, sum]) => [...JSON.parse(key), sum]);
}
