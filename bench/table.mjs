// Turns the figures of repeated runs into the printed table.

/** @import { Figures } from "./types.js" */
/** @typedef {Record<string, string>} Row */

/**
 * The median of each figure.
 * @param {Figures[]} runs
 * @returns {Figures}
 */
export function medians(runs) {
  const median = (/** @type {string} */ name) => {
    const sorted = runs.map((run) => run[name]).sort((a, b) => a - b);
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  };
  return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(name)]));
}

/** @param {number} value */
export function formatFigure(value) {
  return Number.isFinite(value) ? value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 }) : "–";
}

/**
 * A case's rows: ours, and for each peer its row and how many times ours each of its figures is.
 * @param {string} name
 * @param {{ viewer: string, figures: Figures, isPeer: boolean }[]} results The first is ours.
 * @returns {Row[]}
 */
export function caseRows(name, results) {
  /** @type {(viewer: string, figures: Figures, format: (value: number, figure: string) => string) => Row} */
  const row = (viewer, figures, format) => ({
    case: name,
    viewer,
    ...Object.fromEntries(Object.entries(figures).map(([figure, value]) => [figure, format(value, figure)])),
  });
  const [ours] = results;
  /** @type {(value: number, figure: string) => string} */
  const ratio = (value, figure) => `${formatFigure(value / ours.figures[figure])}×`;
  return results.flatMap(({ viewer, figures, isPeer }) => [
    row(viewer, figures, formatFigure),
    ...(isPeer ? [row("ratio", figures, ratio)] : []),
  ]);
}

/**
 * Markdown tables: one for each set of columns, with the figures aligned right.
 * @param {Row[][]} cases
 */
export function formatTables(cases) {
  /** @type {Map<string, Row[]>} */
  const tables = new Map();
  for (const rows of cases) {
    const columns = Object.keys(rows[0]).join();
    tables.set(columns, [...(tables.get(columns) ?? []), ...rows]);
  }
  return [...tables.values()].map(formatTable).join("\n\n");
}

/** @param {Row[]} rows */
function formatTable(rows) {
  const columns = Object.keys(rows[0]).map((heading) => {
    const cells = [heading, ...rows.map((row) => row[heading] ?? "")];
    const width = Math.max(...cells.map((cell) => cell.length));
    const isText = heading === "case" || heading === "viewer";
    const [top, ...rest] = cells.map((cell) => (isText ? cell.padEnd(width) : cell.padStart(width)));
    return [top, (isText ? "" : ":").padStart(width, "-"), ...rest];
  });
  return columns[0].map((_, line) => `| ${columns.map((cells) => cells[line]).join(" | ")} |`).join("\n");
}
