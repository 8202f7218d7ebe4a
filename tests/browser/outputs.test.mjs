// The two built forms of the page: that each starts, keeps to its policy, and says so when it cannot start.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { temporaryFolder } from "./exports.mjs";
import { FORMS, openPage, root, trace } from "./harness.mjs";
import { hostFolder } from "./static-host.mjs";

async function hostPkg(t) {
  const host = await hostFolder(join(root, "pkg"));
  t.after(host.close);
  return host;
}

for (const [form, address] of Object.entries(FORMS)) {
  test(`${form} starts its worker, and reaches no other origin`, async (t) => {
    const other = await hostPkg(t);
    const app = await openPage(t, { url: await address(t) });
    await app.page.context().unrouteAll(); // Only the page's policy stands in the way now.

    const target = `${other.origin}/site/index.html`;
    const tryFetch = (url) => fetch(url, { mode: "no-cors" }).then(() => "fetched", () => "refused");
    const tryElement = ([tag, src]) =>
      new Promise((done) => {
        addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective), { once: true });
        document.body.append(Object.assign(document.createElement(tag), { src }));
      });
    assert.equal(await app.page.evaluate(tryElement, ["img", target]), "img-src");
    assert.equal(await app.page.evaluate(tryElement, ["script", target]), "script-src-elem");
    assert.equal(await app.page.evaluate(tryElement, ["iframe", target]), "frame-src");
    assert.equal(await app.page.evaluate(tryFetch, target), "refused");
    assert.equal(await app.page.workers()[0].evaluate(tryFetch, target), "refused");

    assert.deepEqual(other.requests, []);
    await app.page.close();
    for (const problem of app.takeProblems()) assert.match(problem, /policy/i);
  });

  test(`${form} runs no inline script or style but its own`, async (t) => {
    const app = await openPage(t, { url: await address(t) });
    await app.page.evaluate(() => {
      const add = (tag, textContent) => document.head.append(Object.assign(document.createElement(tag), { textContent }));
      add("script", "window.ran = true");
      add("style", "html { order: 7 }");
    });
    assert.deepEqual(await app.page.evaluate(() => [window.ran, getComputedStyle(document.documentElement).order]), [
      undefined,
      "0",
    ]);
    await app.page.close();
    assert.notDeepEqual(app.takeProblems(), []);
  });
}

test("the site fetches only its modules at the start, from its own path", async (t) => {
  const host = await hostPkg(t);
  await openPage(t, { url: `${host.origin}/site/`, initScript: () => delete Navigator.prototype.serviceWorker });
  assert.deepEqual(
    host.requests.map((path) => path.replace(/\w+\.bin$/, "")),
    ["/site/", "/site/assets/", "/site/assets/", "/site/assets/", "/site/assets/"],
  );
});

test("the site shows its page before the engine has arrived, and a file waits for that", async (t) => {
  const holdEngine = () => {
    delete Navigator.prototype.serviceWorker;
    const { compile } = WebAssembly;
    const picked = new Promise((done) => addEventListener("change", () => setTimeout(done, 100), true));
    WebAssembly.compile = (bytes) => picked.then(() => compile(bytes));
    new MutationObserver((_, observer) => {
      const picker = document.querySelector("#open-files");
      if (!picker) return;
      observer.disconnect();
      const transfer = new DataTransfer();
      transfer.items.add(new File(['[{"ph":"X","name":"early","ts":0,"dur":1}]'], "early.json"));
      Object.assign(picker, { files: transfer.files }).dispatchEvent(new Event("change"));
    }).observe(document, { childList: true, subtree: true });
  };
  const app = await openPage(t, { url: `${(await hostPkg(t)).origin}/site/`, initScript: holdEngine, state: "ready" });
  assert.deepEqual(await app.query("select name from slice"), [{ name: "early" }]);
});

test("the single file starts in a browser without Uint8Array.fromBase64", async (t) => {
  const app = await openPage(t, { initScript: () => delete Uint8Array.fromBase64 });
  await app.open(trace([{ ph: "X", name: "a", ts: 0, dur: 1 }]));
});

test("a single file that was cut off says so", async (t) => {
  const [whole, path] = [readFileSync(join(root, "pkg/tracedrop.html")), join(temporaryFolder(t), "cut.html")];
  writeFileSync(path, whole.subarray(0, whole.length / 2));
  const app = await openPage(t, { url: pathToFileURL(path).href, state: "error" });
  assert.match(await app.page.getByRole("alert").innerText(), /could not start: .* cut off/);
  await app.page.close();
  app.takeProblems();
});

test("a single file whose module is damaged says so", async (t) => {
  const [whole, path] = [readFileSync(join(root, "pkg/tracedrop.html")), join(temporaryFolder(t), "damaged.html")];
  const inEngine = whole.indexOf('data-asset="worker.wasm"') + 100_000;
  writeFileSync(path, whole.fill("A", inEngine, inEngine + 8));
  const app = await openPage(t, { url: pathToFileURL(path).href, state: "error" });
  assert.match(await app.page.getByRole("alert").innerText(), /could not start: .*a module is damaged/);
  await app.page.close();
  app.takeProblems();
});

test("the site, opened from a disk, names the form that works there", async (t) => {
  const app = await openPage(t, { url: pathToFileURL(join(root, "pkg/site/index.html")).href, state: "error" });
  assert.match(await app.page.getByRole("alert").innerText(), /use the single file, tracedrop.html/);
});

const LACKS = {
  WebAssembly: [() => delete window.WebAssembly, /needs WebAssembly with SIMD, which/],
  SIMD: [() => (WebAssembly.validate = () => false), /needs WebAssembly with SIMD, which/],
  popovers: [() => delete HTMLElement.prototype.popover, /needs popovers, which/],
  "recent CSS": [() => (CSS.supports = () => false), /needs CSS nesting, .*:has.*color-mix.*Safari \d+/],
};
for (const [feature, [initScript, sentence]] of Object.entries(LACKS)) {
  test(`a browser without ${feature} is told so`, async (t) => {
    const app = await openPage(t, { initScript, state: "error" });
    assert.match(await app.page.getByRole("alert").innerText(), sentence);
  });
}

test("a worker that cannot start raises its error event", async (t) => {
  const app = await openPage(t, {
    state: "error",
    initScript: () => {
      window.Worker = class extends Worker {
        postMessage() {
          this.addEventListener("error", (event) => (window.workerError = event.message));
          super.postMessage("not a module");
        }
      };
    },
  });
  assert.match(await app.page.evaluate(() => window.workerError), /WebAssembly/);
  await app.page.close();
  app.takeProblems();
});
