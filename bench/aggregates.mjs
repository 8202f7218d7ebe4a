// Times what adds up every slice of a trace: the flame graph and the statistics of an area.

/** @import { Page } from "playwright-core" */

/**
 * @param {Page} page
 * @returns {Promise<import("./types.js").Figures>}
 */
export async function measureAggregates(page) {
  /** @param {"tab" | "button"} role @param {string} name */
  const timed = (role, name) => page.getByRole(role, { name }).evaluate(timeClick);
  const graph = await page.evaluateHandle(watchFlameGraph);
  const wholePage = await timed("tab", "Flame graph");
  const flame = {
    "flame ms": await graph.evaluate(({ clicked, drawn }) => drawn - clicked),
    "with table ms": wholePage,
    "inverted ms": await timed("button", "Inverted"),
  };

  // The Timeline page is behind, so the area is added up only when its tab is chosen.
  await timed("tab", "Curves");
  const strip = await page.locator("#activity-strip").boundingBox();
  if (!strip) throw new Error("The activity strip is not on screen.");
  await page.mouse.move(strip.x + 1, strip.y + strip.height / 2);
  await page.mouse.down();
  await page.mouse.move(strip.x + strip.width - 1, strip.y + strip.height / 2, { steps: 2 });
  await page.mouse.up();
  await timed("tab", "Timeline");
  const area = await timed("tab", "Slice List");
  await page.getByRole("grid", { name: "Slices by name" }).getByRole("gridcell").first().waitFor();
  return { ...flame, "area ms": area };
}

/** Runs in the page. Notes the next click, and the end of the last frame that drew a flame graph. Its table comes later. */
function watchFlameGraph() {
  const times = { clicked: NaN, drawn: NaN };
  addEventListener("click", () => (times.clicked = performance.now()), { capture: true, once: true });
  const { clearRect } = CanvasRenderingContext2D.prototype;
  /** @param {Parameters<typeof clearRect>} area */
  CanvasRenderingContext2D.prototype.clearRect = function (...area) {
    if (this.canvas.closest(".flame")) setTimeout(() => (times.drawn = performance.now()));
    clearRect.apply(this, area);
  };
  return times;
}

/**
 * The views of the Hotspots page share one call tree, so the first to ask pays for it.
 * @param {Page} page
 * @returns {Promise<import("./types.js").Figures>}
 */
export async function measureHotspots(page) {
  /** @type {import("./types.js").Figures} */
  const figures = {};
  for (const name of ["Hotspots", "Bottom-up", "Top-down", "Callers and callees"]) {
    figures[`${name.toLowerCase()} ms`] = await page.getByRole("tab", { name }).evaluate(timeClick);
  }
  return figures;
}

/**
 * Runs in the page. From a click until all that follows from it is on screen. A view that fails has no time.
 * @param {HTMLElement | SVGElement} control
 */
export async function timeClick(control) {
  const start = performance.now();
  control.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  while (document.documentElement.hasAttribute("data-busy"));
  const time = performance.now() - start;
  return [...document.querySelectorAll(".query-status.failed")].some((failure) => failure.checkVisibility()) ? NaN : time;
}
