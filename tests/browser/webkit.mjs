// Drives WebKitGTK through its WebDriver server, on a display of its own. Playwright drives only a WebKit that it built.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { findProgram } from "./chromium.mjs";

const PATIENCE_MS = 90_000;
const [driver, xvfb] = ["WebKitWebDriver", "xvfb-run"].map((name) => findProgram([name], []));

export const needsWebKit = { skip: !(driver && xvfb) && "WebKitWebDriver or xvfb-run is not on PATH" };

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Calls `attempt` until it gives something true. */
async function until(what, attempt) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await setTimeout(100)) {
    if (await attempt()) return;
  }
  throw new Error(`WebKit never got to ${what}`);
}

/** Loads `url` in a browser that lives as long as test `t`. */
export async function openInWebKit(t, url) {
  const port = await freePort();
  const server = spawn(xvfb, ["--auto-servernum", "--server-args=-screen 0 1280x800x24", driver, `--port=${port}`], { detached: true, stdio: "ignore" });
  // The display, the driver and the browser are all in its process group.
  t.after(() => process.kill(-server.pid));
  const send = async (path, body) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, body && { method: "POST", body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.error} ${value.message}`);
    return value;
  };
  await until("its start", () => send("/status").catch(() => false));
  const { sessionId } = await send("/session", { capabilities: { alwaysMatch: { timeouts: { script: PATIENCE_MS } } } });
  const command = (path, body) => send(`/session/${sessionId}${path}`, body);
  const evaluate = (run, ...args) => command("/execute/sync", { script: `return (${run})(...arguments)`, args });
  const find = async (value) => `/element/${Object.values(await command("/element", { using: "css selector", value }))[0]}`;
  await command("/window/rect", { width: 1280, height: 800 });
  await command("/url", { url });
  return {
    evaluate,
    waitFor: (selector) => until(selector, () => evaluate((selector) => document.querySelector(selector) !== null, selector)),
    click: async (selector) => command(`${await find(selector)}/click`, {}),
    /** Waits for a button whose text is `label`, with or without an ellipsis, to be on screen and enabled, and presses it. */
    clickButton: (label) =>
      until(label, () =>
        evaluate((label) => {
          const isWanted = (button) => button.innerText.trim().split(/…|\n/)[0] === label && button.offsetParent && !button.disabled;
          const button = [...document.querySelectorAll("button")].find(isWanted);
          button?.click();
          return button !== undefined;
        }, label),
      ),
    /** Types into a field, or gives a file picker a path. */
    type: async (selector, text) => command(`${await find(selector)}/value`, { text }),
    /** `key` is one of WebDriver's codes. */
    press: (key) => command("/actions", { actions: [{ type: "key", id: "keys", actions: ["keyDown", "keyUp"].map((type) => ({ type, value: key })) }] }),
    screenshot: async () => Buffer.from(await command("/screenshot"), "base64"),
  };
}
