// Starts the page's module. The build puts that module's wasm-bindgen glue in front of this script.
(() => {
  // The smallest module with a SIMD instruction: (func (result v128) i32.const 0 i8x16.splat).
  const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 8, 1, 6, 0, 65, 0, 253, 15, 11];

  // This script comes before the assets, so that the first of them are unpacked while the others are still being parsed.
  const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

  // Each asset is gzipped, and has an inert block that holds it as base64 (single file) or gives its URL (site).
  const blocks = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("script[data-asset]"))];
  /** @param {HTMLElement} block */
  const nameOf = (block) => block.dataset.asset ?? "";

  /**
   * A block is whole once something follows it.
   * @param {string} name
   * @returns {Promise<HTMLElement>}
   */
  const blockNamed = (name) =>
    new Promise((resolve, reject) => {
      const look = () => blocks().filter((block) => nameOf(block) === name && block.nextSibling).forEach(resolve);
      const observer = new MutationObserver(look);
      observer.observe(document.head, { childList: true });
      look();
      parsed.then(() => {
        observer.disconnect();
        look();
        reject(new Error(`it has no ${name}, so the file may have been cut off`));
      });
    });

  /** @param {string} base64 */
  function decode(base64) {
    // Older browsers lack it. The loop below makes the page start later.
    if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return bytes;
  }

  /** @param {HTMLElement} block */
  async function packedBytes({ dataset: { url }, textContent }) {
    const response = url ? await fetch(url) : new Response(decode(textContent ?? ""));
    if (!response.ok) throw new Error(`the server answered ${response.status} for ${url}`);
    return response;
  }

  /** @param {string} name */
  async function readAsset(name) {
    const packed = await packedBytes(await blockNamed(name));
    return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  }

  /** @param {string} prefix */
  async function loadAssets(prefix) {
    const names = blocks().map(nameOf).filter((name) => name.startsWith(prefix));
    if (names.length === 0) throw new Error(`There is no ${prefix}.`);
    return Promise.all(names.map(async (name) => new File([await readAsset(name)], name.replace("examples/", ""))));
  }

  /** @param {Blob} blob @returns {Promise<string>} */
  const toBase64 = (blob) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(String(reader.result).split(",")[1]);
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(new Blob([blob]));
    });

  /**
   * The parts of a single file that holds `block`. A page cannot read its own file, so its frame is an asset too.
   * @param {BlobPart[]} block
   */
  async function wrapInViewer(block) {
    const frame = new TextDecoder().decode(await readAsset("viewer.html")).split(/<!-{2} (?:saved|style|script|assets) -->/);
    const [style, script] = ["own-style", "own-script"].map((id) => document.getElementById(id)?.outerHTML ?? "");
    const kept = blocks().filter((asset) => !nameOf(asset).startsWith("examples/") && nameOf(asset) !== "manual.html");
    const inlined = kept.map(async (asset) => {
      const copy = Object.assign(document.createElement("script"), { type: "application/octet-stream" });
      copy.dataset.asset = nameOf(asset);
      copy.textContent = await toBase64(await (await packedBytes(asset)).blob());
      return `${copy.outerHTML}\n`;
    });
    const slots = [block, [style], [script], await Promise.all(inlined)];
    return frame.flatMap((text, place) => [text, ...(slots[place] ?? [])]);
  }

  /** What this page holds if it is a saved one. The engine reads it as it does a saved page that is dropped. */
  function takeSavedBlock() {
    const block = document.getElementById("tracedrop-saved");
    block?.remove();
    return block ? new File([block.outerHTML], "this page") : undefined;
  }

  /**
   * Has a worker that has no module yet unpack the engine's, which would be a long task for the page.
   * @param {Worker} worker
   * @returns {Promise<ArrayBuffer>}
   */
  const unpackEngineIn = (worker) =>
    new Promise((resolve, reject) => {
      worker.addEventListener("message", ({ data }) => resolve(data), { once: true });
      worker.addEventListener("error", ({ message }) => reject(message ?? "its worker could not start"), { once: true });
      const packed = blockNamed("worker.wasm").then(({ textContent }) => decode(textContent ?? "").buffer);
      packed.then((packed) => worker.postMessage({ packed }, [packed]), reject);
    });

  /** @param {boolean} isSite */
  async function start(isSite) {
    const ui = readAsset("ui.wasm");
    const workerUrl = URL.createObjectURL(new Blob([await readAsset("worker.js")], { type: "text/javascript" }));
    // A worker takes a while to start, so the first does that while the modules are unpacked.
    const started = [new Worker(workerUrl)];
    const engineBytes = isSite ? readAsset("worker.wasm") : unpackEngineIn(started[0]);
    const engine = engineBytes.then(WebAssembly.compile);
    /** @param {string} entry @param {MessagePort} [toEngine] */
    const spawnWorker = (entry, toEngine) => {
      const worker = started.pop() ?? new Worker(workerUrl);
      engine.then((module) => worker.postMessage({ module, entry }, toEngine ? [toEngine] : []));
      return worker;
    };
    // The engine is most of the download, so the site shows without it. Files that are dropped meanwhile wait.
    await Promise.all([wasm_bindgen({ module_or_path: ui }), parsed, isSite || engineBytes]);
    wasm_bindgen.start(spawnWorker, loadAssets, wrapInViewer, takeSavedBlock());
    await engine;
    // The page works without it, where the host or the browser's policy refuses one.
    if (isSite) navigator.serviceWorker?.register("offline.js").catch(() => {});
  }

  /** Shows the manual in place of the app. It has an address of its own, so its links, Back and bookmarks work as usual. */
  async function showManual() {
    await parsed;
    document.documentElement.innerHTML = new TextDecoder().decode(await readAsset("manual.html"));
    await Promise.all([...document.images].map((image) => image.decode().catch(() => {})));
    // The heading that the address names was not there when the browser looked for it.
    if (location.hash) location.replace(location.href);
  }

  /** @param {string} sentence */
  async function refuse(sentence) {
    await parsed;
    document.body.replaceChildren(Object.assign(document.createElement("p"), { role: "alert", textContent: sentence }));
    document.documentElement.dataset.state = "error";
  }

  /** What the page needs, each with a test of whether this browser has it. */
  const NEEDS = {
    "WebAssembly with SIMD": () => globalThis.WebAssembly?.validate(new Uint8Array(SIMD_PROBE)),
    DecompressionStream: () => "DecompressionStream" in globalThis,
    popovers: () => "popover" in HTMLElement.prototype,
    "CSS nesting": () => CSS.supports("selector(&)"),
    "the CSS selector :has()": () => CSS.supports("selector(:has(a))"),
    "the CSS function color-mix()": () => CSS.supports("color", "color-mix(in srgb, red, blue)"),
  };
  const lacking = Object.entries(NEEDS).flatMap(([name, isThere]) => (isThere() ? [] : [name]));

  async function begin() {
    const isSite = Boolean((await blockNamed("worker.js")).dataset.url);
    if (isSite && location.protocol === "file:") {
      return refuse("This form of Tracedrop needs a web server. To open it from a disk, use the single file, tracedrop.html.");
    } else if (lacking.length > 0) {
      const advice = "Chrome 120, Firefox 125, Safari 17.2 and their later versions have all that it needs.";
      return refuse(`Tracedrop needs ${new Intl.ListFormat("en").format(lacking)}, which this browser lacks or has turned off. ${advice}`);
    }
    const showsManual = location.search === "?manual" && (await blockNamed("manual.html").catch(() => false));
    return showsManual ? showManual() : start(isSite);
  }

  begin().catch((error) => {
    console.error(error);
    refuse(`Tracedrop could not start: ${error?.message ?? error}`);
  });
})();
