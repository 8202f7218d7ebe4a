// A mesh of 64 × 64 tiles, with sparse traffic in each of 10,000 frames. No peer reads Akita's tasks.
import { appendFileSync, writeFileSync } from "node:fs";

/** @import { Page } from "playwright-core" */

const SIDE = 64;
const FRAMES = 10_000;
const MEGABYTES_PER_FLIT_IN_A_FRAME = 70;
const TYPES = ["*mem.ReadReq", "*mem.DataReadyRsp", "*mem.WriteReq", "*vm.TranslationReq"];
const ANIMATION_FRAMES = 240;

/**
 * Flits between random tiles, routed along the row and then along the column.
 * @param {string} path
 * @param {number} megabytes
 */
function generate(path, megabytes) {
  let seed = 1;
  const random = (/** @type {number} */ below) => (seed = (seed * 48271) % 2147483647) % below;
  const seconds = (/** @type {number} */ nanoseconds) => (nanoseconds / 1e9).toFixed(10);
  const flitsInFrame = Math.ceil(megabytes / MEGABYTES_PER_FLIT_IN_A_FRAME);
  let hops = 0;
  writeFileSync(path, "ID, ParentID, Kind, What, Where, Start, End\n");
  for (let flit = 0; flit < FRAMES * flitsInFrame; flit++) {
    let [row, column, time] = [random(SIDE), random(SIDE), Math.floor(flit / flitsInFrame) * 1000 + random(200)];
    const [lastRow, lastColumn, type] = [random(SIDE), random(SIDE), TYPES[random(TYPES.length)]];
    const rows = [];
    for (; row !== lastRow || column !== lastColumn; time += 6) {
      const sender = `GPU1.SW[${row}][${column}][0].Out`;
      if (column === lastColumn) row += Math.sign(lastRow - row);
      else column += Math.sign(lastColumn - column);
      const task = `flit-${flit}_${hops++}, msg_flit-${flit}_e2e, flit.${type}, flit_through_channel`;
      rows.push(`${task}, GPU1.SW[${row}][${column}][0].In.${sender}, ${seconds(time)}, ${seconds(time + 2)}\n`);
    }
    appendFileSync(path, rows.join(""));
  }
  return { slices: hops, flits: hops };
}

/**
 * The browser's frame rate, and how often the mesh was redrawn, while the pointer sweeps from `from` or rests.
 * @param {Page} page
 * @param {string} name
 * @param {{ x: number, y: number, width: number }} [sweep]
 */
async function frameRates(page, name, sweep) {
  const [frames, redraws] = await page.evaluate(
    async ({ count, sweep }) => {
      const context = /** @type {HTMLCanvasElement} */ (document.querySelector(".mesh-canvas")).getContext("2d");
      if (!context) throw new Error("The mesh has no canvas.");
      let redraws = 0;
      context.clearRect = (...area) => (redraws++, CanvasRenderingContext2D.prototype.clearRect.apply(context, area));
      const start = performance.now();
      for (let frame = 0; frame < count; frame++) {
        // Back and forth, by more than a pixel, so that every frame selects something new.
        const offset = (/** @type {number} */ width) => Math.abs(((2 * frame) % (2 * width)) - width);
        const at = sweep && { clientX: sweep.x + offset(sweep.width), clientY: sweep.y, bubbles: true };
        if (at) document.querySelector(".mesh-time .chart-overlay")?.dispatchEvent(new PointerEvent("pointermove", at));
        await new Promise(requestAnimationFrame);
      }
      return [count, redraws].map((events) => (events * 1000) / (performance.now() - start));
    },
    { count: ANIMATION_FRAMES, sweep },
  );
  return { [`${name} fps`]: frames, [`${name} redraws/s`]: redraws };
}

/** @param {Page} page */
async function measure(page) {
  const box = await page.locator(".mesh-time .chart-overlay").boundingBox();
  if (!box) throw new Error("There is no time bar.");
  const [x, y, width] = [box.x + 70, box.y + 40, box.width - 100];
  await page.mouse.move(x, y);
  await page.mouse.down();
  const short = await frameRates(page, "short brush", { x, y, width: width / 10 });
  const long = await frameRates(page, "long brush", { x: x + width * 0.9, y, width: width / 10 });
  await page.mouse.move(x + width / 2, y);
  await page.mouse.up();
  await page.getByLabel("Speed").selectOption("300 frames/s");
  await page.getByRole("button", { name: "Play", exact: true }).click();
  return { ...short, ...long, ...(await frameRates(page, "play")) };
}

/** @type {import("../types.js").Case[]} */
export default [
  {
    name: "mesh",
    extension: ".csv",
    megabytes: 70,
    generate,
    totals: { flits: "select sum(flits) from mesh_traffic" },
    queries: { "hottest link": "select source, target, sum(flits) from mesh_traffic group by 1, 2 order by 3 desc limit 1" },
    measure,
  },
];
