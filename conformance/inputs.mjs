// Finds the recordings under a path, and the references that read each.
import { closeSync, openSync, readSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { constants, gunzipSync } from "node:zlib";
import { MissingTool } from "./tools.mjs";
import { query } from "./tracedrop.mjs";

/** @import { Input, Reference } from "./types.js" */

const HEAD_BYTES = 64 * 1024;
const GZIP_MAGIC = "1f8b08";

/** @param {string} path */
function readHead(path) {
  const [file, buffer] = [openSync(path, "r"), Buffer.alloc(HEAD_BYTES)];
  const stored = buffer.subarray(0, readSync(file, buffer));
  closeSync(file);
  if (stored.toString("hex", 0, 3) !== GZIP_MAGIC) return stored;
  try {
    return gunzipSync(stored, { finishFlush: constants.Z_SYNC_FLUSH }).subarray(0, HEAD_BYTES);
  } catch {
    return stored;
  }
}

/** @param {string} path */
function recognisedFormats(path) {
  try {
    return query("SELECT DISTINCT format FROM source WHERE format IS NOT NULL", path).map(([format]) => String(format));
  } catch (error) {
    if (error instanceof MissingTool) throw error;
    // A reference may still know the file by its head, and then our refusal is reported.
    return [];
  }
}

/**
 * Every file under a path, and every folder that a reference reads whole, with its references.
 * @param {string} path
 * @param {Reference[]} references
 * @returns {Generator<[Input, Reference[]]>}
 */
export function* inputsUnder(path, references) {
  const isFolder = statSync(path).isDirectory();
  const input = { path, isFolder, head: isFolder ? Buffer.alloc(0) : readHead(path), formats: isFolder ? [] : recognisedFormats(path) };
  const readers = references.filter((reference) => reference.reads(input));
  if (readers.length > 0 || !isFolder) {
    yield [input, readers];
    return;
  }
  for (const name of readdirSync(path).sort()) {
    if (!name.startsWith(".")) yield* inputsUnder(join(path, name), references);
  }
}
