import type { Page } from "playwright-core";

/** Numbers by name. */
export type Figures = Record<string, number>;

/** One input to time. Each file in cases/ exports an array of these as its default. */
export interface Case {
  name: string;
  /** The case whose input this one shares, if any. */
  input?: string;
  /** The end of the input's file name, such as `.json`. */
  extension: string;
  /** The input's size. The default is 300. */
  megabytes?: number;
  /** Writes the input, which may be a folder, and returns its true totals. */
  generate(path: string, megabytes: number): Figures | Promise<Figures>;
  /** SQL for each total that is not in `TOTALS` of queries.mjs. */
  totals?: Record<string, string>;
  /** The viewer to time beside Tracedrop, if any can open the input. */
  peer?: Viewer;
  /** Command lines for the input, by name. The first is Tracedrop's, and other programs are compared with it. */
  commands?: Record<string, (path: string) => string[]>;
  /** Whether the time runs from navigation, with no pause before the input is chosen. */
  includesStart?: boolean;
  /** Whether the input is chosen the moment that the page is up, with no pause for a viewer to warm up in. */
  isCold?: boolean;
  /** The tab of Tracedrop's that has to be on screen too, if the input opens on another. */
  tab?: string;
  /** The SQL to time in each viewer that has SQL. The default is `SLICE_QUERIES` of queries.mjs. */
  queries?: Record<string, string>;
  /** Further measures, made in Tracedrop's page with the input open. Put the unit in each name. */
  measure?(page: Page, opening: { input: string; openMs: number }): Promise<Figures>;
}

/** What differs between the programs that are timed. */
export interface Viewer {
  name: string;
  /** Installs and serves the viewer, as far as it needs that. */
  host(): Promise<{ url: string; close?(): void }>;
  /** A selector that matches once the viewer waits for a file. */
  idle: string;
  /** The selectors of its inputs for a file and for a folder. */
  filePicker: string;
  folderPicker?: string;
  /** Runs in the page, and is true once the input is on screen. It throws if the viewer refused the input. */
  isOpen(): unknown;
  /** Runs in the page, and answers a query. */
  query?(sql: string): Promise<unknown>;
  /** What `ARG(name)` in a query stands for: its way to read an argument of a slice, with `$1` for the name. */
  argument?: string;
}

declare global {
  interface Window {
    tracedrop: { query(sql: string): Promise<Record<string, unknown>[]> };
    /** Perfetto's. */
    app?: { trace?: { engine: { query(sql: string): Promise<unknown> } } };
  }
}
