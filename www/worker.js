// Starts the engine's module in its worker, and in a second one that reads files for it.
// The build puts that module's wasm-bindgen glue in front of this script.
// Starting is synchronous, so that a failure is uncaught and reaches the page as the Worker's `error` event.
self.onmessage = ({ data: { module, script } }) => {
  self.onmessage = null;
  wasm_bindgen.initSync({ module });
  if (!script) return wasm_bindgen.serveReading();
  wasm_bindgen.serveEngine(() => {
    // Under file://, a worker may not use the address that the page made for its script.
    const reader = new Worker(URL.createObjectURL(script));
    reader.postMessage({ module });
    return reader;
  });
};

// Unlike an exception, neither of these reaches the page by itself.
self.onmessageerror = () => reportError(new Error("The worker could not read a message from the page."));
self.onunhandledrejection = (event) => {
  event.preventDefault();
  reportError(event.reason);
};
