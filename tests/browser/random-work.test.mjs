// Seeded sequences of everything that a user does with their work, against a simple model of what must be there.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allNotes, markers, notes, reopen, savePage } from "./exports.mjs";
import { openPage, trace } from "./harness.mjs";
import { Timeline, eventually, span, thread } from "./timeline.mjs";

const STEPS = 30;
const FILES = ["a", "b", "c"];
/** Each file has a slice every 100 µs. They all start at zero, so a marker is at its slice's time plus its run's shift. */
const fileOf = (name) => trace([thread(1, name), ...Array.from({ length: 9 }, (_, at) => span(`${name}${at}x`, 1, at * 100, 50))], `${name}.json`);

/** Park and Miller's generator. Returns a function that picks one of a list. */
function picker(seed) {
  let state = seed * 7919;
  return (list) => list[(state = (state * 48271) % 2147483647) % list.length];
}

class Model {
  /** As `{ file, time }`. */
  markers = [];
  /** By the names of their files, sorted and joined. */
  notes = new Map();

  visible({ open, shifts }) {
    const shown = this.markers.filter(({ file }) => open.includes(file)).map(({ file, time }) => time + (shifts[file] ?? 0));
    const notes = [...this.notes].filter(([files]) => [...files].every((file) => open.includes(file)));
    return [shown.sort((a, b) => a - b), notes.map(([, text]) => text).sort()];
  }
}

async function seen(app) {
  await app.tab("Timeline");
  const starts = (await markers(new Timeline(app))).map(([, start]) => parseFloat(start) * (start.endsWith("ms") ? 1000 : 1));
  return [starts.map(Math.round).sort((a, b) => a - b), await allNotes(app)];
}

for (const seed of [1, 2, 3]) {
  test(`nothing is lost, moved or mixed up in random work, seed ${seed}`, async (t) => {
    const [pick, model, history] = [picker(seed), new Model(), []];
    const first = await openPage(t);
    const tabs = [first, await first.newTab()].map((app) => ({ app, open: [], shifts: {} }));
    // The newer tab is the one in front. One that is behind draws only once a second.
    let tab = tabs[1];
    const actions = {
      async add() {
        const name = pick(FILES);
        await tab.app.open(fileOf(name));
        if (!tab.open.includes(name)) tab.open.push(name);
      },
      async close() {
        const timeline = new Timeline(tab.app);
        const name = pick(tab.open);
        await tab.app.load(() => (tab.open.length > 1 ? timeline.choose(`${name}.json`, /^Close/) : timeline.button("Close all").click()));
        tab.open = tab.open.filter((other) => other !== name);
        delete tab.shifts[name];
      },
      async shift() {
        if (tab.open.length < 2) return;
        const [name, timeline] = [pick(tab.open), new Timeline(tab.app)];
        tab.shifts[name] = pick([0, 7, 13, 31]);
        await (await timeline.panel("Clocks")).getByLabel(`${name}.json`).fill(`${tab.shifts[name]} µs`);
        await timeline.press("Enter", "Escape");
      },
      async mark() {
        const [file, at, timeline] = [pick(tab.open), pick([1, 2, 3, 4, 5, 6, 7, 8]), new Timeline(tab.app)];
        await timeline.page.getByRole("searchbox").first().fill(`${file}${at}x`);
        await timeline.press("Enter");
        await eventually(async () => (await timeline.selected()).split(" ")[0], `${file}${at}x`);
        await (await timeline.panel("Markers")).getByRole("button", { name: "Add marker" }).click();
        await timeline.press("Escape");
        if (!model.markers.some((marker) => marker.file === file && marker.time === at * 100)) model.markers.push({ file, time: at * 100 });
      },
      async note() {
        const text = `note ${history.length}.`;
        await notes(tab.app, text);
        model.notes.set(tab.open.toSorted().join(""), text);
      },
      async reload() {
        // The address follows the view a moment later.
        await tab.app.page.waitForTimeout(500);
        await tab.app.reload();
        tab.open.reverse();
        for (const name of tab.open) await tab.app.open(fileOf(name));
      },
      async switchTab() {
        tab = tabs.find((other) => other !== tab);
        await tab.app.page.bringToFront();
      },
      async save() {
        const saved = await reopen(t, await savePage(t, tab.app));
        assert.deepEqual(await seen(saved), model.visible(tab), history.join());
        await saved.page.close();
      },
    };
    for (let step = 0; step < STEPS; step++) {
      const action = tab.open.length ? pick([...Object.keys(actions), "add", "mark", "mark", "note"]) : "add";
      history.push(action);
      await actions[action]();
      if (tab.open.length) await eventually(async () => [history.join(), await seen(tab.app)], [history.join(), model.visible(tab)]);
    }
    assert.ok(model.markers.length > 0 && model.notes.size > 0, "the seed makes no work to lose");
  });
}
