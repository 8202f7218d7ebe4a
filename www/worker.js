// Starts the engine's module in its worker, and in the workers that read and decode files for it.
// The build puts wasm-bindgen's glue in front of this script, for that module and for the one that unpacks it.
// Starting is synchronous, so that a failure is uncaught and reaches the page as the Worker's `error` event.
self.onmessage = ({ data: { packed, unpacker, module, entry }, ports: [port] }) => {
  if (packed) return sendUnpacked(packed, unpacker, port);
  self.onmessage = null;
  wasm_bindgen.initSync({ module });
  wasm_bindgen[/** @type {"serveEngine" | "serveReading" | "serveDecoding"} */ (entry)](port);
};

/**
 * The page compiles the module, as Chromium lets no worker of a `file://` page send one back.
 * @param {Uint8Array} packed
 * @param {ArrayBuffer} unpackerBytes
 * @param {MessagePort} reply
 */
function sendUnpacked(packed, unpackerBytes, reply) {
  const unpacker = newUnpacker();
  unpacker.initSync({ module: unpackerBytes });
  const bytes = unpacker.unpack(packed);
  reply.postMessage(bytes, [bytes.buffer]);
}

// Unlike an exception, neither of these reaches the page by itself.
self.onmessageerror = () => reportError(new Error("The worker could not read a message from the page."));
self.onunhandledrejection = (event) => {
  event.preventDefault();
  reportError(event.reason);
};
