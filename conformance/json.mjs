// For references that read a JSON format themselves, because its own viewer cannot be run as a command.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

/**
 * @param {string} path A JSON file, which may be gzipped.
 * @returns {any}
 */
export function readJson(path) {
  const bytes = readFileSync(path);
  return JSON.parse((bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString());
}
