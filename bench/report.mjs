// Times the native `tracedrop report` beside a program that analyses the same input.
import { prepareInput } from "./input.mjs";
import { generateWith } from "./python.mjs";
import { caseRows, medians } from "./table.mjs";

const CLI = process.env.TRACEDROP_CLI || "target/release/tracedrop";

/**
 * @param {import("./types.js").Case} benchCase
 * @param {{ runs: number, megabytes?: number, withPeers: boolean }} options
 */
export async function timeReport(benchCase, { runs, megabytes, withPeers }) {
  const { path } = await prepareInput(benchCase, megabytes);
  const peer = withPeers ? benchCase.reportPeer : undefined;
  const programs = [
    { viewer: "tracedrop report", command: [CLI, "report", path] },
    ...(peer ? [{ viewer: peer.name, command: peer.command(path) }] : []),
  ];
  // The programs take turns, so that a busy spell of the machine slows both.
  const rounds = Array.from({ length: runs }, () => programs.map(({ command }) => generateWith("time_command.py", ...command)));
  const results = programs.map(({ viewer }, place) => ({ viewer, figures: medians(rounds.map((round) => round[place])) }));
  return caseRows(benchCase.name, results);
}
