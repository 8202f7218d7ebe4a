/** An integer beyond 2^53 is a `bigint`. Two cells are the same when they are the same number, the same text, or both null. */
export type Cell = string | number | bigint | null;
export type Row = Cell[];

/** A file or a folder that may be a recording. */
export interface Input {
  /** An absolute path. */
  path: string;
  isFolder: boolean;
  /** The first 64 KB of a file, after gzip is undone. Empty for a folder. */
  head: Buffer;
  /** The formats that Tracedrop recognised in a file, as `source.format` names them. Empty for a folder. */
  formats: string[];
}

/** One set of facts about an input, as the reference and Tracedrop each give it. The order of the rows does not matter. */
export interface Comparison {
  /** What the rows are and what their columns hold, such as "slices (ts, dur, name)". */
  what: string;
  theirs: Row[];
  ours: Row[];
}

/** Another program that reads some of our formats. Each file in references/ exports one as its default. */
export interface Reference {
  name: string;
  /** Whether this is the reference for the input. A folder that no reference reads whole is searched for inputs. */
  reads(input: Input): boolean;
  /** Runs the input through both programs. It throws if either refuses the input, which counts as a difference. */
  compare(input: Input): Comparison[] | Promise<Comparison[]>;
}
