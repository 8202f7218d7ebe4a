// Starts the engine's module in its worker, and in the workers that read and decode files for it.
// The build puts that module's wasm-bindgen glue in front of this script.
// Starting is synchronous, so that a failure is uncaught and reaches the page as the Worker's `error` event.
self.onmessage = ({ data: { packed, module, entry }, ports: [toEngine] }) => {
  if (packed) return void sendUnpacked(packed);
  self.onmessage = null;
  wasm_bindgen.initSync({ module });
  wasm_bindgen[/** @type {"serveEngine" | "serveReading" | "serveDecoding"} */ (entry)](toEngine);
};

/**
 * The page compiles the module, as Chromium lets no worker of a `file://` page send one back.
 * @param {ArrayBuffer} packed
 */
async function sendUnpacked(packed) {
  const bytes = await new Response(new Response(packed).body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  self.postMessage(bytes, { transfer: [bytes] });
}

// Unlike an exception, neither of these reaches the page by itself.
self.onmessageerror = () => reportError(new Error("The worker could not read a message from the page."));
self.onunhandledrejection = (event) => {
  event.preventDefault();
  reportError(event.reason);
};
