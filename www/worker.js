// Starts the engine's module in its worker, and in a second one that reads files for it.
// The build puts that module's wasm-bindgen glue in front of this script.
// Starting is synchronous, so that a failure is uncaught and reaches the page as the Worker's `error` event.
self.onmessage = ({ data: module, ports: [toEngine] }) => {
  self.onmessage = null;
  wasm_bindgen.initSync({ module });
  if (toEngine) wasm_bindgen.serveReading(toEngine);
  else wasm_bindgen.serveEngine();
};

// Unlike an exception, neither of these reaches the page by itself.
self.onmessageerror = () => reportError(new Error("The worker could not read a message from the page."));
self.onunhandledrejection = (event) => {
  event.preventDefault();
  reportError(event.reason);
};
