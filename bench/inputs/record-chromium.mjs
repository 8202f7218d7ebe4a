// Records Chromium tracing itself while a page does layout, painting, timers and messaging.
import { openSync, writeSync, closeSync, statSync } from "node:fs";
import { launchChromium } from "../../tests/browser/chromium.mjs";

const CATEGORIES = ["toplevel", "toplevel.flow", "blink", "cc", "v8", "devtools.timeline", "blink.user_timing", "renderer.scheduler"];
const TRIAL_ROUNDS = 100;

/**
 * Runs in the page.
 * @param {number} rounds
 */
async function work(rounds) {
  const { port1, port2 } = new MessageChannel();
  for (let round = 0; round < rounds; round++) {
    performance.mark("round");
    for (let step = 0; step < 20; step++) {
      const box = document.body.appendChild(document.createElement("div"));
      box.textContent = `${round} ${step} ${box.offsetTop}`;
      await new Promise((resolve) => {
        port1.onmessage = resolve;
        port2.postMessage(step);
      });
    }
    performance.measure("work", "round");
    document.body.replaceChildren();
  }
}

/**
 * @param {string} path
 * @param {"json" | "proto"} streamFormat
 * @param {number} rounds
 */
async function record(path, streamFormat, rounds) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    const session = await browser.newBrowserCDPSession();
    const traceConfig = { includedCategories: CATEGORIES, excludedCategories: ["*"], traceBufferSizeInKb: 1 << 20 };
    await session.send("Tracing.start", { transferMode: "ReturnAsStream", streamFormat, traceConfig });
    await page.evaluate(work, rounds);
    /** @type {Promise<{ stream?: string }>} */
    const complete = new Promise((resolve) => session.once("Tracing.tracingComplete", resolve));
    await session.send("Tracing.end");
    const { stream: handle = "" } = await complete;
    const file = openSync(path, "w");
    for (let eof = false; !eof; ) {
      const piece = await session.send("IO.read", { handle, size: 4 << 20 });
      writeSync(file, Buffer.from(piece.data, piece.base64Encoded ? "base64" : "utf8"));
      eof = piece.eof;
    }
    closeSync(file);
  } finally {
    await browser.close();
  }
}

/**
 * Two short trials tell how long to record for about `megabytes`.
 * @param {string} path
 * @param {"json" | "proto"} format
 * @param {number} megabytes
 */
export async function recordChromium(path, format, megabytes) {
  const sizeAfter = (/** @type {number} */ rounds) => record(path, format, rounds).then(() => statSync(path).size);
  const [short, long] = [await sizeAfter(TRIAL_ROUNDS), await sizeAfter(4 * TRIAL_ROUNDS)];
  const bytesPerRound = (long - short) / (3 * TRIAL_ROUNDS);
  await record(path, format, Math.ceil(TRIAL_ROUNDS + Math.max(0, megabytes * 1e6 - short) / bytesPerRound));
}
