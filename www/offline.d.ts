/** What the build puts in front of offline.js. */
declare const BUILD: { id: string; startingAssets: string[] };
