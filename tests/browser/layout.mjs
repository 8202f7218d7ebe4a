// Finds what a narrow window does to a page: numbers that are cut, and controls that overlap or cannot be read.

/** Runs in the page, and returns a sentence for each fault. */
export function layoutFaults() {
  const FIGURE = /\d[\d,.]*(?: ?%| (?:ns|µs|ms|s|min|h|[kMGT]?B)\b)|\d{1,3}(?:,\d{3})+|^[-+−]?\d[\d,.:/ -]*$/g;
  const SLACK = 0.5;
  const faults = [];
  const nameOf = (element) => `“${(element.getAttribute("aria-label") ?? element.textContent).slice(0, 50)}”`;
  const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && !element.closest(".visually-hidden, option");
  const scrolls = (overflow) => overflow === "auto" || overflow === "scroll";
  function* outward(element) {
    for (let at = element; at; at = at.parentElement) yield [at, getComputedStyle(at)];
  }

  /** Whether `box`, inside `element`, reaches beyond an edge at which it is cut off and cannot be scrolled to. */
  function isCut(box, element) {
    for (const [outer, style] of outward(element)) {
      if (scrolls(style.overflowX)) return false;
      if (style.overflowX === "visible") continue;
      const { left, right } = outer.getBoundingClientRect();
      const padding = style.textOverflow === "ellipsis" ? parseFloat(style.paddingRight) : 0;
      if (box.left < left - SLACK || box.right > right - padding + SLACK) return true;
    }
    return false;
  }

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement } = texts.currentNode;
    for (const { 0: figure, index } of isShown(parentElement) ? data.matchAll(FIGURE) : []) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + figure.length);
      if (isCut(range.getBoundingClientRect(), parentElement)) faults.push(`${figure} is cut in ${nameOf(parentElement)}`);
    }
  }

  /** The part of a control that is not scrolled out of view. */
  function visiblePart(control) {
    let { left, right, top, bottom } = control.getBoundingClientRect();
    for (const [outer, style] of outward(control.parentElement)) {
      if (style.overflowX === "visible") continue;
      const box = outer.getBoundingClientRect();
      [left, right, top, bottom] = [Math.max(left, box.left), Math.min(right, box.right), Math.max(top, box.top), Math.min(bottom, box.bottom)];
    }
    return { left, right, top, bottom };
  }

  const pen = document.createElement("canvas").getContext("2d");
  const controls = [...document.querySelectorAll("button, select, input, a[href], .toolbar > :is(span, h2, strong), .toolbar label > span")]
    .filter((control) => isShown(control) && !control.closest(".notices"))
    .map((control) => [control, visiblePart(control)]);
  for (const [at, [control, own]] of controls.entries()) {
    const box = control.getBoundingClientRect();
    if (isCut(box, control.parentElement)) faults.push(`${nameOf(control)} is out of reach`);
    if (control.matches("select")) {
      pen.font = getComputedStyle(control).font;
      const start = control.selectedOptions[0]?.text.slice(0, 16) ?? "";
      if (pen.measureText(start).width + 24 > box.width) faults.push(`${nameOf(control)} has no room for “${start}”`);
    }
    for (const [other, theirs] of controls.slice(at + 1)) {
      const across = Math.min(own.right, theirs.right) - Math.max(own.left, theirs.left);
      const down = Math.min(own.bottom, theirs.bottom) - Math.max(own.top, theirs.top);
      if (across > 1 && down > 1 && !control.contains(other)) faults.push(`${nameOf(control)} overlaps ${nameOf(other)}`);
    }
  }
  return faults;
}
