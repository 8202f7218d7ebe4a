// Times the native command beside other programs that work on the same input.
import { prepareInput } from "./input.mjs";
import { generateWith } from "./python.mjs";
import { caseRows, medians } from "./table.mjs";

export const TRACEDROP = process.env.TRACEDROP_CLI || "target/release/tracedrop";

/**
 * @param {import("./types.js").Case} benchCase
 * @param {{ runs: number, megabytes?: number, withPeers: boolean }} options
 */
export async function timeCommands(benchCase, { runs, megabytes, withPeers }) {
  const { path } = await prepareInput(benchCase, megabytes);
  const all = Object.entries(benchCase.commands ?? {}).map(([viewer, commandFor]) => ({ viewer, command: commandFor(path) }));
  const isOurs = (/** @type {string[]} */ [program]) => program === TRACEDROP;
  const programs = all.filter(({ command }) => withPeers || isOurs(command));
  // The programs take turns, so that a busy spell of the machine slows them all.
  const rounds = Array.from({ length: runs }, () => programs.map(({ command }) => generateWith("time_command.py", ...command)));
  const results = programs.map(({ viewer, command }, place) => ({
    viewer,
    figures: medians(rounds.map((round) => round[place])),
    isPeer: !isOurs(command),
  }));
  return caseRows(benchCase.name, results);
}
