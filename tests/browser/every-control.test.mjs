// Changes whatever controls each page has, found by their roles and not from a list, and expects a saved page to match.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { exportItem, reopen, temporaryFolder } from "./exports.mjs";
import { openPage } from "./harness.mjs";
import { eventually } from "./timeline.mjs";

const front = (app) => app.page.locator(".page:not([hidden])");
const pageTabs = (app) => app.page.getByRole("banner").getByRole("tab");
const innerTabs = (app) => front(app).locator("[role=tab]:visible");

/** What each kind of control is changed with. Those that only start or stop something change no figure. */
const CHANGES = {
  "select:enabled": async (list) => list.selectOption({ index: (await list.locator("option").count()) - 1 }),
  "input[type=checkbox]:enabled": (box) => box.click(),
  "input[type=number], input[inputmode=decimal]": async (field) => {
    await field.fill("3");
    await field.press("Enter");
  },
  "button[aria-pressed]:enabled:not(.legend-entry, [aria-label*='ull screen'], [aria-label^=Play])": (toggle) => toggle.click(),
  "input[type=search], :nth-match(input[aria-label^='Filter ']:visible, 1)": (field) => field.fill("e"),
  ".legend > .legend-entry:last-child:not(:first-child)": (entry) => entry.click(),
  "[role=columnheader]:nth-child(2)": (heading) => heading.click(),
  "[role=separator]": (edge) => edge.press("ArrowLeft"),
};

async function changeControls(app, changed) {
  for (const [kind, change] of Object.entries(CHANGES)) {
    // A change may add or remove controls, so they are looked for afresh each time.
    for (let place = 0; ; place++) {
      await app.settled();
      const controls = front(app).locator(kind).locator("visible=true");
      if (place >= (await controls.count())) break;
      const describe = (control) => `${control.closest("[role=tabpanel]").ariaLabel}: ${control.ariaLabel ?? control.parentElement.textContent + control.textContent}`;
      const name = await controls.nth(place).evaluate(describe);
      if (changed.has(name)) continue;
      changed.add(name);
      await change(controls.nth(place));
    }
  }
}

/** Calls `visit` on every page, and on every tab within it. */
async function tour(app, visit) {
  for (const page of await pageTabs(app).allInnerTexts()) {
    await pageTabs(app).getByText(page, { exact: true }).click();
    await app.settled();
    await visit(page);
    for (const name of await innerTabs(app).allInnerTexts()) {
      const tab = innerTabs(app).and(app.page.getByRole("tab", { name, exact: true })).first();
      if (!(await tab.count())) continue;
      await tab.click();
      await visit(`${page}, ${name}`);
    }
  }
}

/** The text of the page in front, the state of its controls, and a hash of each picture. */
async function look(app) {
  await app.page.mouse.move(0, 0);
  await app.settled();
  return front(app).evaluate((page) => {
    const shown = (selector) => [...page.querySelectorAll(selector)].filter((element) => element.checkVisibility());
    const hash = (text) => [...text].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, 0);
    return {
      // A saved page has its files compressed anew.
      text: page.innerText.replace(/(?<=files? · )[\d.]+ .?B/g, "").split("\n"),
      controls: shown("input, select, [aria-pressed], [aria-sort]").map((it) => [it.value, it.checked, it.ariaPressed, it.ariaSort].join()),
      // A saved zoom is in whole nanoseconds, which moves the pixels of a trace that lasts only microseconds.
      pictures: shown(/µs/.test(document.querySelector(".strip-caption")?.textContent) ? "canvas:not([aria-label=Timeline])" : "canvas").map((canvas) => `${canvas.ariaLabel} ${hash(canvas.toDataURL())}`),
    };
  });
}

async function saveEverything(t, app) {
  await (await exportItem(app, "Save as HTML")).click();
  const dialog = app.page.getByRole("dialog", { name: "Save as HTML" });
  await app.settled();
  const unticked = dialog.locator(".saved-items input:not(:checked)");
  while (await unticked.count()) await unticked.first().click();
  const [download] = await Promise.all([app.page.waitForEvent("download"), dialog.getByRole("button", { name: "Save", exact: true }).click()]);
  const path = join(temporaryFolder(t), "saved.html");
  await download.saveAs(path);
  return path;
}

async function changeSaveAndCompare(t, example) {
  const app = await openPage(t);
  await app.load(() => app.page.getByRole("button", { name: example, exact: true }).click());
  const changed = new Set();
  await tour(app, () => changeControls(app, changed));
  assert.ok(changed.size > 10, [...changed].join("\n"));

  const saved = await reopen(t, await saveEverything(t, app));
  const looks = new Map();
  // Sources lists the files, which a saved page has under other sizes and without those that were skipped.
  await tour(app, async (place) => place.startsWith("Sources") || looks.set(place, await look(app)));
  const faults = [];
  const compare = (place) => eventually(() => look(saved), looks.get(place)).catch((error) => faults.push(`${place}: ${error.message}`));
  await tour(saved, (place) => looks.has(place) && compare(place));
  assert.ok(faults.length === 0, faults.join("\n"));
}

test("every control of every example is the same in its saved page", async (t) => {
  const { page } = await openPage(t);
  const examples = await page.getByRole("button", { name: "Open example" }).evaluateAll((buttons) => buttons.map((button) => button.ariaLabel));
  assert.ok(examples.length >= 7);
  for (const example of examples) await t.test(example, (t) => changeSaveAndCompare(t, example));
});
