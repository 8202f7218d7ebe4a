// Runs files through their references and through Tracedrop, and prints where they differ.
// Run it from the checkout's root; see docs/building.md.
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { describeDifference } from "./difference.mjs";
import { inputsUnder } from "./inputs.mjs";
import { MissingTool } from "./tools.mjs";

/** @import { Input, Reference } from "./types.js" */

/** @returns {Promise<Reference[]>} */
function loadReferences() {
  const folder = new URL("references/", import.meta.url);
  const files = readdirSync(folder).filter((file) => file.endsWith(".mjs"));
  return Promise.all(files.map(async (file) => (await import(new URL(file, folder).href)).default));
}

/**
 * Compares one input and prints the outcome. Returns whether the two programs agree.
 * @param {Input} input
 * @param {Reference} reference
 * @param {number} shownRows
 */
async function agrees(input, reference, shownRows) {
  let lines;
  let rows = 0;
  try {
    const comparisons = await reference.compare(input);
    rows = comparisons.reduce((sum, { theirs }) => sum + theirs.length, 0);
    lines = comparisons.flatMap((comparison) => describeDifference(comparison, shownRows));
  } catch (error) {
    if (error instanceof MissingTool || !(error instanceof Error)) throw error;
    lines = error.message.split("\n");
  }
  console.log(lines.length ? `DIFFERS  ${input.path} (${reference.name})` : `same     ${input.path} (${reference.name}, ${rows} rows)`);
  for (const line of lines) console.log(`    ${line}`);
  return lines.length === 0;
}

async function main() {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { rows: { type: "string", default: "5" } } });
  if (positionals.length === 0 || !/^\d+$/.test(values.rows)) throw new Error("Usage: ./run conformance PATH... [--rows N]");
  const references = await loadReferences();
  const counts = { same: 0, different: 0, skipped: 0 };
  for (const path of positionals) {
    for (const [input, readers] of inputsUnder(resolve(process.env.TRACEDROP_CALLED_FROM ?? "", path), references)) {
      if (readers.length === 0) counts.skipped++;
      for (const reference of readers) counts[(await agrees(input, reference, Number(values.rows))) ? "same" : "different"]++;
    }
  }
  console.log(`\n${counts.same} the same, ${counts.different} different, ${counts.skipped} with no reference.`);
  if (counts.same + counts.different === 0) throw new Error("No reference reads any of these files.");
  return counts.different ? 1 : 0;
}

process.exitCode = await main().catch((error) => {
  console.error(`error: ${error.message}`);
  return 2;
});
