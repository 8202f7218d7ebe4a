// Runs module.rs for mod.rs. Each line of the input is a JSON list of names with base64 contents, and is answered with a line.
// A panic, a hang or too much memory ends the process, with the cause on its standard error.
import { readFileSync } from "node:fs";
import process from "node:process";
import { Buffer } from "node:buffer";
import { createInterface } from "node:readline";
import { runInNewContext, runInThisContext } from "node:vm";

const PATIENCE_MS = 120_000;
/** The module's memory never shrinks, so this is for all files so far. It is twice what one may take natively. */
const MOST_BYTES = 256 << 20;

const path = process.argv[2];
const bindings = runInThisContext(`${readFileSync(`${path}.js`, "utf8")}; wasm_bindgen`);
const { memory } = bindings.initSync({ module: readFileSync(`${path}.wasm`) });

for await (const line of createInterface({ input: process.stdin })) {
  const files = JSON.parse(line);
  const open = () => bindings.open(files.map(([name]) => name), files.map(([, content]) => Buffer.from(content, "base64")));
  const outcome = runInNewContext("open()", { open }, { timeout: PATIENCE_MS });
  if (memory.buffer.byteLength > MOST_BYTES) throw new Error(`The memory grew to ${memory.buffer.byteLength >> 20} MB.`);
  console.log(outcome);
}
