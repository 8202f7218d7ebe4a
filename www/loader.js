// Starts the page's module. The build puts that module's wasm-bindgen glue in front of this script.
(() => {
  // The smallest module with a SIMD instruction: (func (result v128) i32.const 0 i8x16.splat).
  const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 8, 1, 6, 0, 65, 0, 253, 15, 11];

  // This script comes before the assets, so that the first of them are unpacked while the others are still being parsed.
  const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

  // Each asset is packed, and has an inert block that holds it as base64 (single file) or gives its URL (site).
  // Both are attributes, which the browser parses faster than text.
  const blocks = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("script[data-asset]"))];
  /** @param {HTMLElement} block */
  const nameOf = (block) => block.dataset.asset ?? "";

  /**
   * Waits until it has been parsed.
   * @param {string} name
   * @returns {Promise<HTMLElement>}
   */
  const blockNamed = (name) =>
    new Promise((resolve, reject) => {
      const look = () => blocks().filter((block) => nameOf(block) === name).forEach(resolve);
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
  async function packedBytes({ dataset: { url, base64 } }) {
    if (!url) return decode(base64 ?? "");
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status} for ${url}`);
    return new Uint8Array(await response.arrayBuffer());
  }

  /**
   * For any but the two large modules, which are not gzipped.
   * @param {string} name
   */
  async function readAsset(name) {
    const packed = new Response(await packedBytes(await blockNamed(name)));
    return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  }

  /** @param {string} prefix */
  async function loadAssets(prefix) {
    const names = blocks().map(nameOf).filter((name) => name.startsWith(prefix));
    if (names.length === 0) throw new Error(`There is no ${prefix}.`);
    return Promise.all(names.map(async (name) => new File([await readAsset(name)], name.replace("examples/", ""))));
  }

  /** @param {BlobPart} bytes @returns {Promise<string>} */
  const toBase64 = (bytes) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(String(reader.result).split(",")[1]);
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(new Blob([bytes]));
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
      copy.dataset.base64 = asset.dataset.base64 ?? (await toBase64(await packedBytes(asset)));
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
   * Has a worker that has no module yet unpack one of the two large ones, which would be a long task for the page.
   * @param {string} name
   * @param {Worker} worker
   * @param {Promise<ArrayBuffer>} unpackerBytes
   * @returns {Promise<Uint8Array<ArrayBuffer>>}
   */
  async function readModule(name, worker, unpackerBytes) {
    const [packed, unpacker] = await Promise.all([blockNamed(name).then(packedBytes), unpackerBytes]);
    const { port1: reply, port2 } = new MessageChannel();
    worker.postMessage({ packed, unpacker }, [packed.buffer, port2]);
    return new Promise((resolve) => (reply.onmessage = ({ data }) => resolve(data)));
  }

  /** @param {boolean} isSite */
  async function start(isSite) {
    const unpacker = readAsset("unpack.wasm");
    const workerUrl = URL.createObjectURL(new Blob([await readAsset("worker.js")], { type: "text/javascript" }));
    const first = new Worker(workerUrl);
    /** @type {Promise<never>} */
    const failure = new Promise((_, reject) => {
      first.addEventListener("error", ({ message }) => reject(message ?? "its worker could not start"));
    });
    const [ui, engineBytes] = ["ui.wasm", "worker.wasm"].map((name) => Promise.race([readModule(name, first, unpacker), failure]));
    const engine = engineBytes.then(WebAssembly.compile);
    // A worker takes a while to start, so the first goes on to other work. The page may end a worker at any time,
    // so it gets this one only when both modules are back.
    const started = /** @type {Worker[]} */ ([]);
    const unpacked = Promise.all([ui, engineBytes]).then(() => started.push(first));
    /** @param {string} entry @param {MessagePort} [toEngine] */
    const spawnWorker = (entry, toEngine) => {
      const worker = started.pop() ?? new Worker(workerUrl);
      engine.then((module) => worker.postMessage({ module, entry }, toEngine ? [toEngine] : []));
      return worker;
    };
    // The engine is most of the download, so the site shows without it. Files that are dropped meanwhile wait.
    await Promise.all([wasm_bindgen({ module_or_path: ui }), parsed, isSite || unpacked]);
    wasm_bindgen.start(spawnWorker, loadAssets, wrapInViewer, takeSavedBlock());
    await Promise.all([engine, unpacked]);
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
