// For references that read a format themselves, because its own viewer cannot be run as a command.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

/** @param {string} path A file of text, which may be gzipped. */
export function readText(path) {
  const bytes = readFileSync(path);
  return (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString();
}

/**
 * @param {string} path
 * @returns {any}
 */
export const readJson = (path) => JSON.parse(readText(path));
