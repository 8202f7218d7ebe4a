// Runs the programs that are compared.
import { spawnSync } from "node:child_process";

/** A program is not installed. This ends the whole run, as it says nothing about an input. */
export class MissingTool extends Error {}

/**
 * Runs a program to its end and returns what it printed. It throws the program's own message if that fails.
 * @param {string} program
 * @param {string[]} args
 * @param {{ install?: string } & import("node:child_process").SpawnSyncOptions} [options] `install` is the command that installs the program.
 */
export function output(program, args, { install, ...options } = {}) {
  const done = spawnSync(program, args, { maxBuffer: Infinity, ...options, encoding: "utf8" });
  if (done.error && "code" in done.error && done.error.code === "ENOENT") {
    throw new MissingTool(`${program} was not found.${install ? ` Install it with:\n\n    ${install}` : ""}`);
  }
  if (done.error) throw done.error;
  if (done.status !== 0) throw new Error(`${program} ended with ${done.status ?? done.signal}: ${done.stderr.trim()}`);
  return done.stdout;
}
