// Drives the built page as a user does.
//
//   test("counts slices", async (t) => {
//     const app = await openPage(t, { colorScheme: "dark" });
//     await app.open(trace([{ ph: "X", name: "a", pid: 1, tid: 1, ts: 0, dur: 5 }]));
//     assert.deepEqual(await app.query("select count(*) as n from slice"), [{ n: 1 }]);
//     await app.page.getByRole("tab", { name: "Flame graph" }).click();
//     await app.screenshot("one-slice");
//   });
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launchChromium } from "./chromium.mjs";
import { hostFolder } from "./static-host.mjs";

const PATIENCE_MS = 60_000;

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** A path under tests/fixtures. */
export const fixture = (path) => join(root, "tests/fixtures", path);

/** A path under the corpus, for a test declared as `test(name, needsCorpus, …)`. */
export const corpus = (path) => resolve(process.env.TRACEDROP_CORPUS, path);
export const needsCorpus = { skip: !process.env.TRACEDROP_CORPUS && "TRACEDROP_CORPUS is not set" };

/** An in-memory file for `open`, from a string or bytes. */
export const file = (name, contents) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) });

/** An in-memory Chrome trace for `open`. */
export const trace = (traceEvents, name = "trace.json") => file(name, JSON.stringify({ traceEvents }));

/** The two built forms of the page, each with a function that gives its address for as long as test `t` runs. */
export const FORMS = {
  "the single file": async () => pathToFileURL(join(root, "pkg/tracedrop.html")).href,
  "the site": async (t) => {
    const host = await hostFolder(join(root, "pkg"));
    t.after(host.close);
    return `${host.origin}/site/`;
  },
};

/** Waits until every request is answered and drawn. */
export async function idle(page) {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  await page.waitForSelector("html:not([data-busy])", { state: "attached" });
}

/** The text of each cell of the rows that are in view. */
export async function rowsOf(grid) {
  await idle(grid.page());
  return grid.evaluate((grid) => {
    const top = grid.firstElementChild.getBoundingClientRect().bottom;
    const bottom = grid.getBoundingClientRect().top + grid.clientHeight;
    const isInView = ({ y, height }) => y + height / 2 > top && y + height / 2 < bottom;
    const rows = [...grid.querySelectorAll("[aria-rowindex]")].filter((row) => isInView(row.getBoundingClientRect()));
    return rows.map((row) => [...row.children].map((cell) => cell.textContent));
  });
}

let browser;
/** Starts this file's browser with more arguments. Call it before the first test. */
export const launchWith = (...args) => (browser = launchChromium(args));
after(async () => (await browser)?.close());

/**
 * Loads the page and waits until it is in `state`. Test `t` fails on any page error, console error, breach of the
 * Content-Security-Policy or request to another origin. `initScript` runs in the page before its own scripts.
 * Other options go to Playwright's context: `viewport`, `colorScheme`, `deviceScaleFactor` and so on.
 */
export async function openPage(t, options = {}) {
  const { url = pathToFileURL(join(root, "pkg/tracedrop.html")).href, state = "empty", initScript, ...rest } = options;
  browser ??= launchChromium();
  const context = await (await browser).newContext({ viewport: { width: 1280, height: 720 }, ...rest });
  context.setDefaultTimeout(PATIENCE_MS);
  const app = new App(await context.newPage());
  t.after(async () => {
    await context.close();
    const problems = app.takeProblems();
    // Printed as well, since a test that has failed already shows only its first error, often a timeout.
    for (const problem of problems) t.diagnostic(problem);
    assert.equal(problems.length, 0, `the page reported: ${problems[0]}`);
  });
  await app.watch(new URL(url).origin);
  if (initScript) await context.addInitScript(initScript);
  await app.page.goto(url);
  await app.page.waitForSelector("html:is([data-state=empty], [data-state=ready], [data-state=error])", {
    state: "attached",
  });
  await app.expectState(state);
  return app;
}

class App {
  #problems = [];

  constructor(page) {
    /** Playwright's page. */
    this.page = page;
  }

  /** Another tab of the same browser, which shares this one's storage. Its problems count as this tab's. */
  async newTab() {
    const tab = new App(await this.page.context().newPage());
    tab.#problems = this.#problems;
    await tab.watch(new URL(this.page.url()).origin);
    await tab.page.goto(this.page.url().split("#")[0]);
    await tab.page.waitForSelector("html[data-state=empty]");
    return tab;
  }

  async reload() {
    await this.page.reload();
    await this.page.waitForSelector("html[data-state=empty]");
  }

  tab(name) {
    return this.page.getByRole("tab", { name, exact: true }).first().click();
  }

  async watch(ownOrigin) {
    const { page } = this;
    const report = (problem) => this.#problems.push(problem);
    page.on("pageerror", (error) => report(`page error: ${error.stack || error.message}`));
    page.on("console", (message) => message.type() === "error" && report(`console error: ${message.text()}`));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) =>
        console.error(`policy violation: ${event.effectiveDirective} ${event.blockedURI}`),
      ),
    );
    await page.context().route(
      (url) => url.protocol.startsWith("http") && url.origin !== ownOrigin,
      (route) => {
        report(`outside request: ${route.request().url()}`);
        return route.abort();
      },
    );
  }

  /** Returns the problems so far and forgets them, for a test that expects some. */
  takeProblems() {
    return this.#problems.splice(0);
  }

  /** Opens paths, in-memory files or one folder through the page's pickers, and expects `ready`. */
  async open(...inputs) {
    await this.tryOpen(...inputs);
    await this.expectState("ready");
  }

  /** Like `open`, but returns the state that the load ends in. */
  tryOpen(...inputs) {
    const isFolder = typeof inputs[0] === "string" && statSync(inputs[0]).isDirectory();
    const picker = this.page.locator(isFolder ? "input[webkitdirectory]" : "#open-files").first();
    return this.load(() => picker.setInputFiles(inputs));
  }

  /** Runs an action that starts a load, such as a click on an example, and returns the state that the load ends in. */
  async load(action) {
    // The page may be `ready` from an earlier load, so only a state that is set from now on counts.
    const watch = await this.page.evaluateHandle(() => {
      const watch = { changed: false };
      new MutationObserver(() => (watch.changed = true)).observe(document.documentElement, {
        attributeFilter: ["data-state"],
      });
      return watch;
    });
    await action();
    await this.page.waitForFunction(
      (watch) => watch.changed && document.documentElement.dataset.state !== "loading",
      watch,
    );
    return this.state();
  }

  state() {
    return this.page.locator("html").getAttribute("data-state");
  }

  async expectState(expected) {
    const state = await this.state();
    if (state === expected) return;
    const text = (await this.page.locator("body").innerText()).slice(0, 1000);
    assert.fail([`the page is ${state}, not ${expected}. It shows:`, text, ...this.#problems].join("\n"));
  }

  settled() {
    return idle(this.page);
  }

  /** The tooltip's rows by name, and its `title`. */
  async tooltip() {
    await this.settled();
    const tooltip = this.page.getByRole("tooltip");
    const [title, ...texts] = await tooltip.locator(".tooltip-title, dt, dd").allTextContents();
    return { title, ...Object.fromEntries(texts.flatMap((text, at) => (at % 2 ? [] : [[text, texts[at + 1]]]))) };
  }

  /** The rows in view of the grid with this name, as the texts of their cells. */
  gridRows(name) {
    return rowsOf(this.page.getByRole("grid", { name }));
  }

  /** The rows of a query, as objects. */
  query(sql) {
    return this.page.evaluate((sql) => window.tracedrop.query(sql), sql);
  }

  /** Saves test-results/NAME.png and returns its path. Options go to Playwright. */
  async screenshot(name, options = {}) {
    const path = join(root, "test-results", `${name}.png`);
    // Playwright hides the caret with an inline style, which the page's policy forbids.
    await this.page.screenshot({ path, caret: "initial", ...options });
    return path;
  }
}
