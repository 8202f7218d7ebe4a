// Compares two sets of rows, and words how they differ.

/** @import { Comparison, Row } from "./types.js" */

/** @param {Row} row */
const rowText = (row) => row.map((cell) => (typeof cell === "string" ? JSON.stringify(cell) : String(cell))).join(", ");

/**
 * The rows of `these` that are left when each row of `those` has cancelled one equal row.
 * @param {string[]} these
 * @param {string[]} those
 */
function without(these, those) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const row of those) counts.set(row, (counts.get(row) ?? 0) + 1);
  return these.filter((row) => {
    const count = counts.get(row) ?? 0;
    counts.set(row, count - 1);
    return count <= 0;
  });
}

/**
 * Lines that say how the sides differ, with up to `shownRows` rows of each. There are none if they agree.
 * @param {Comparison} comparison
 * @param {number} shownRows
 */
export function describeDifference({ what, theirs, ours }, shownRows) {
  const [theirRows, ourRows] = [theirs.map(rowText), ours.map(rowText)];
  const [onlyTheirs, onlyOurs] = [without(theirRows, ourRows), without(ourRows, theirRows)];
  if (onlyTheirs.length + onlyOurs.length === 0) return [];
  return [
    `${what}: ${onlyTheirs.length} of ${theirs.length} only in the reference (-), ${onlyOurs.length} of ${ours.length} only in Tracedrop (+)`,
    ...onlyTheirs.sort().slice(0, shownRows).map((row) => `  - ${row}`),
    ...onlyOurs.sort().slice(0, shownRows).map((row) => `  + ${row}`),
  ];
}
