// The tree of the selected snapshot, and its search. Only the rows that are open exist.

import { byId, element, firstRows, row } from "dom.js";
import { matcher, titleOf } from "search.js";

const ROWS_AT_ONCE = 200;

export function tree(store, change) {
  const [list, search] = ["tree", "search"].map(byId);
  // For each open node, how many rows it shows.
  const open = new Map();
  let [resultsShown, partsShown] = [ROWS_AT_ONCE, ROWS_AT_ONCE];
  let plotted = null;
  search.oninput = () => {
    resultsShown = ROWS_AT_ONCE;
    change({ search: search.value });
  };

  function openDownTo(field) {
    for (let each = field; each.parent; each = each.parent) {
      const needed = internalLast(each.parent.below).indexOf(each) + 1;
      open.set(each.parent, Math.max(needed, open.get(each.parent) ?? ROWS_AT_ONCE));
    }
  }

  function reveal(field) {
    openDownTo(field);
    open.set(field, ROWS_AT_ONCE);
    search.value = "";
    change({ search: "" });
  }

  function toggle(field) {
    if (!open.delete(field)) open.set(field, ROWS_AT_ONCE);
    change({});
  }

  function differsBelow(view, field) {
    const differs = store.differs(field, view.selected, view.compared);
    return differs || field.below?.some((each) => differsBelow(view, each));
  }

  function line(view, field, name, onNodeClick) {
    const value = store.value(field, view.selected);
    const differs = view.compared !== null && differsBelow(view, field);
    const isPlotted = field === view.plotted && view.part === null;
    const marks = [field.kind, differs ? "differs" : "", isPlotted ? "plotted" : ""];
    const act = () => (field.isNode ? onNodeClick(field) : change({ plotted: field, part: null }));
    const title = field.isNode ? titleOf(store, field, view.selected) : "";
    const made = row(marks.join(" "), name, `${value.preview(4, 4)} ${title}`.trim(), act);
    made.title = `${field.path} (${value.type}${field.kind === "internal" ? ", internal" : ""})`;
    if (field.isNode) made.ariaExpanded = open.has(field) && !view.search;
    return made;
  }

  /** The line for the rows of an array that belong to one joint or body, say. */
  function partLine(view, field, part, name) {
    const value = store.value(field, view.selected);
    const isPlotted = field === view.plotted && part.name === view.part;
    const act = () => change({ plotted: field, part: part.name });
    const made = row(isPlotted ? "part plotted" : "part", name, value.previewOf(part, 4, 4), act);
    const [start, count] = value.extentOf(part);
    const place = count > 1 ? `elements ${start} to ${start + count - 1}` : `element ${start}`;
    made.title = `${field.path}[${part.name}] (${place})`;
    return made;
  }

  function partsBelow(view, field) {
    const parts = field === view.plotted ? store.format(field, view.selected).parts : [];
    const toRow = (part) => partLine(view, field, part, part.name);
    const rows = firstRows(parts, partsShown, toRow, () => {
      partsShown *= 2;
      change({});
    });
    return rows.length ? [element("div", "below", ...rows)] : [];
  }

  function below(view, node) {
    const present = internalLast(node.below.filter((field) => store.has(field, view.selected)));
    const toRows = (field) => [
      line(view, field, field.name, toggle),
      ...(open.has(field) ? [element("div", "below", ...below(view, field))] : []),
      ...partsBelow(view, field),
    ];
    return firstRows(present, open.get(node), toRows, () => {
      open.set(node, 2 * open.get(node));
      change({});
    });
  }

  function results(view) {
    const matchesOf = matcher(store, view.search, view.selected);
    const found = internalLast(store.fields).flatMap((field) =>
      matchesOf(field).map((part) => [field, part]),
    );
    // A model has many arrays for each joint, and they would bury its position.
    const isConstant = ([field, part]) =>
      Boolean(part) && store.format(field.parent, view.selected).type.endsWith("Model");
    found.sort((a, b) => isConstant(a) - isConstant(b));
    if (!found.length) return ["Nothing matches."];
    const toRow = ([field, part]) =>
      part
        ? partLine(view, field, part, `${field.path}[${part.name}]`)
        : line(view, field, field.path, reveal);
    return firstRows(found, resultsShown, toRow, () => {
      resultsShown *= 2;
      change({});
    });
  }

  return function show(view) {
    const root = store.fields.find((field) => !field.parent && store.has(field, view.selected));
    if (!open.has(root)) open.set(root, ROWS_AT_ONCE);
    const isNew = view.plotted !== plotted;
    plotted = view.plotted;
    if (isNew) openDownTo(plotted);
    const focused = list.contains(document.activeElement) && document.activeElement.title;
    list.replaceChildren(...(view.search.trim() ? results(view) : below(view, root)));
    const rows = [...list.querySelectorAll(".row")];
    rows.find(({ title }) => title === focused)?.focus({ preventScroll: true });
    if (isNew && !focused) centre(list, list.querySelector(".plotted"));
    byId("origin-lines").textContent = store.frames[view.selected].origin.join("\n");
  };
}

/** Scrolls the list alone. `scrollIntoView` would scroll a narrow window past its top as well. */
function centre(list, line) {
  if (!line) return;
  const offset = line.getBoundingClientRect().top - list.getBoundingClientRect().top;
  list.scrollTop += offset - list.clientHeight / 2;
}

export function internalLast(fields) {
  return fields.toSorted((a, b) => (a.kind === "internal") - (b.kind === "internal"));
}
