/** What wasm-bindgen's `no-modules` glue defines, for the page's module and for the worker's. */
declare const wasm_bindgen: {
  (options: { module_or_path: Promise<BufferSource> }): Promise<unknown>;
  initSync(options: { module: WebAssembly.Module }): unknown;
  serveEngine(): void;
  serveReading(toEngine: MessagePort): void;
  serveDecoding(toEngine: MessagePort): void;
  start(
    spawnWorker: (entry: string, toEngine?: MessagePort) => Worker,
    loadExample: (name: string) => Promise<File[]>,
    wrapInViewer: (block: BlobPart[]) => Promise<BlobPart[]>,
    saved: File | undefined,
  ): void;
};

/** The glue of the module that unpacks those two. */
declare function newUnpacker(): {
  initSync(options: { module: BufferSource }): unknown;
  unpack(packed: Uint8Array): Uint8Array<ArrayBuffer>;
};

interface Uint8ArrayConstructor {
  fromBase64?(text: string): Uint8Array<ArrayBuffer>;
}
