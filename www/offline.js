// The site's service worker: after one visit the page starts with no network.
// The build puts BUILD in front of this script, so a new build is a new worker, which drops the old one's cache.
(() => {
  const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
  const page = worker.registration.scope;
  const cacheName = `${page} ${BUILD.id}`;

  async function install() {
    const cache = await caches.open(cacheName);
    await cache.addAll([new Request(page, { cache: "no-cache" }), ...BUILD.startingAssets]);
    await worker.skipWaiting();
  }

  async function dropOtherBuilds() {
    const others = (await caches.keys()).filter((name) => name.startsWith(`${page} `) && name !== cacheName);
    await Promise.all(others.map((name) => caches.delete(name)));
    await worker.clients.claim();
  }

  /**
   * An asset is named by its content, so a kept one is never stale.
   * @param {Request} request
   */
  async function asset(request) {
    const cache = await caches.open(cacheName);
    const kept = await cache.match(request);
    const response = kept ?? (await fetch(request));
    if (!kept && response.ok) await cache.put(request, response.clone());
    return response;
  }

  /** @param {Request} request */
  const newestPage = (request) => fetch(request).catch(async () => (await caches.match(page, { cacheName })) ?? Response.error());

  worker.addEventListener("install", (event) => event.waitUntil(install()));
  worker.addEventListener("activate", (event) => event.waitUntil(dropOtherBuilds()));
  // Anything else, such as a trace that a link names, passes by and is not kept.
  worker.addEventListener("fetch", (event) => {
    const [address] = event.request.url.split(/[?#]/);
    if (address === page || address === `${page}index.html`) event.respondWith(newestPage(event.request));
    else if (address.startsWith(`${page}assets/`) && address.endsWith(".bin")) event.respondWith(asset(event.request));
  });
})();
