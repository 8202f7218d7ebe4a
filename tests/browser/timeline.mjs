// Drives the timeline by times and track names. Times are microseconds from the start of the trace.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { openPage, trace } from "./harness.mjs";

export const span = (name, tid, ts, dur, more = {}) => ({ ph: "X", name, pid: 1, tid, ts, dur, ...more });
export const thread = (tid, name, pid = 1) => ({ ph: "M", name: "thread_name", pid, tid, args: { name } });
const counter = (name, ts, value) => ({ ph: "C", name, pid: 1, ts, args: { value } });
const flow = (ph, cat, id, tid, ts) => ({ ph, cat, name: cat, id, pid: 1, tid, ts, bp: "e" });

/** A trace of 1 ms. */
export const EVENTS = [
  { ph: "M", name: "process_name", pid: 1, args: { name: "server" } },
  { ph: "M", name: "process_name", pid: 2, args: { name: "client" } },
  thread(1, "main"),
  thread(2, "io"),
  thread(1, "ui", 2),
  span("request", 1, 0, 1000, { cat: "net" }),
  span("parse", 1, 100, 200, { cat: "cpu", args: { file: "a.json" } }),
  span("lex", 1, 120, 50, { cat: "cpu" }),
  span("render", 1, 500, 300, { cat: "cpu", args: { file: "b.html" } }),
  span("read", 2, 320, 80, { cat: "disk", args: { file: "a.json" } }),
  span("Read ahead", 2, 600, 100, { cat: "disk", cname: "terrible" }),
  span("thread", 2, 850, 100, { cat: "disk" }),
  { ph: "i", name: "tick", pid: 1, tid: 2, ts: 50 },
  span("paint", 1, 200, 600, { pid: 2 }),
  counter("heap", 0, 10),
  counter("heap", 500, 30),
  counter("rss", 0, 40),
  counter("rss", 700, 60),
  flow("s", "load", 1, 1, 250),
  flow("t", "load", 1, 2, 330),
  flow("f", "load", 1, 1, 510),
  flow("s", "flush", 2, 2, 610),
  flow("f", "flush", 2, 2, 860),
];

/** Waits until `read()` gives `expected`. */
export async function eventually(read, expected) {
  for (let tries = 0; tries < 200 && !isDeepStrictEqual(await read(), expected); tries++) await setTimeout(25);
  assert.deepEqual(await read(), expected);
}

export async function openTimeline(t, events = EVENTS, options = {}) {
  const app = await openPage(t, options);
  await app.open(trace(events));
  return new Timeline(app);
}

export class Timeline {
  /** The times at the edges of the canvas: at first the whole trace, and half a percent on each side. */
  view = [-5, 1005];

  constructor(app) {
    this.app = app;
    this.page = app.page;
    this.canvas = app.page.locator("#timeline-canvas");
  }

  idle() {
    return this.app.settled();
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Opens a panel of the toolbar and returns it. */
  async panel(name) {
    await this.page.locator(".timeline-toolbar").getByRole("button", { name }).first().click();
    return this.page.getByRole("dialog", { name });
  }

  header(title) {
    return this.page.locator(".track-header", { hasText: title }).first();
  }

  titles() {
    return this.page.locator(".track-label .name").allTextContents();
  }

  visibleSpan() {
    return this.page.getByTitle("Visible span").innerText();
  }

  selected() {
    return this.page.getByRole("status", { name: "Selected slice" }).textContent();
  }

  /** The exact ends of the selected range, or null. */
  selection() {
    return this.page.locator(".strip-caption > div").getAttribute("title");
  }

  async tooltip() {
    const tooltip = this.page.getByRole("tooltip");
    return (await tooltip.isVisible()) ? (await tooltip.innerText()).split("\n") : null;
  }

  /** The place in the window of a time on a track's row, or on the ruler when `track` is null. */
  async point(time, track, row = 0) {
    await this.idle();
    const box = await this.canvas.boundingBox();
    const y = track === null ? box.y + 9 : (await this.header(track).boundingBox()).y + 11 + 18 * row;
    return [box.x + (box.width * (time - this.view[0])) / (this.view[1] - this.view[0]), y];
  }

  async hover(...place) {
    await this.page.mouse.move(...(await this.point(...place)));
  }

  async click(...place) {
    await this.page.mouse.click(...(await this.point(...place)));
    await this.idle();
  }

  async drag(from, to, modifier) {
    const { mouse, keyboard } = this.page;
    const end = await this.point(...to);
    await this.hover(...from);
    if (modifier) await keyboard.down(modifier);
    await mouse.down();
    await mouse.move(...end, { steps: 3 });
    await mouse.up();
    if (modifier) await keyboard.up(modifier);
    await this.idle();
  }

  /** Right-clicks a place on the canvas, or the header of this title, and chooses from its menu. */
  async choose(target, name) {
    if (typeof target === "string") await this.header(target).click({ button: "right", position: { x: 80, y: 10 } });
    else await this.page.mouse.click(...(await this.point(...target)), { button: "right" });
    await this.page.getByRole("menuitem", { name }).click();
    await this.idle();
  }

  async press(...keys) {
    await this.idle();
    for (const key of keys) await this.page.keyboard.press(key);
    await this.idle();
  }

  /** The colour drawn at a place, `below` pixels under the middle of its row: by default clear of any label. */
  async color(time, track, row = 0, below = 7) {
    await this.page.mouse.move(0, 0);
    const [x, y] = await this.point(time, track, row);
    const read = (canvas, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data.slice(0, 3)];
    };
    return this.canvas.evaluate(read, [x, y + below]);
  }
}

/** The view that the page's address holds. */
export const viewIn = (page) => JSON.parse(new URLSearchParams(new URL(page.url()).hash.slice(1)).get("view"));
