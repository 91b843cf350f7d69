// The tree of the selected snapshot, and its search. Only the rows that are open exist.

import { byId, element, firstRows, row } from "dom.js";

const ROWS_AT_ONCE = 200;

export function tree(store, change) {
  const [list, search] = ["tree", "search"].map(byId);
  // For each open node, how many rows it shows.
  const open = new Map();
  let resultsShown = ROWS_AT_ONCE;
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
    const marks = [field.kind, differs ? "differs" : "", field === view.plotted ? "plotted" : ""];
    const act = () => (field.isNode ? onNodeClick(field) : change({ plotted: field }));
    const made = row(marks.join(" "), name, value.preview(4, 4), act);
    made.title = `${field.path} (${value.type}${field.kind === "internal" ? ", internal" : ""})`;
    if (field.isNode) made.ariaExpanded = open.has(field) && !view.search;
    return made;
  }

  function below(view, node) {
    const present = internalLast(node.below.filter((field) => store.has(field, view.selected)));
    const toRows = (field) => [
      line(view, field, field.name, toggle),
      ...(open.has(field) ? [element("div", "below", ...below(view, field))] : []),
    ];
    return firstRows(present, open.get(node), toRows, () => {
      open.set(node, 2 * open.get(node));
      change({});
    });
  }

  function results(view) {
    const found = internalLast(store.fields.filter(matcher(store, view.search, view.selected)));
    if (!found.length) return ["Nothing matches."];
    const toRow = (field) => line(view, field, field.path, reveal);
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
    if (isNew && !focused) list.querySelector(".plotted")?.scrollIntoView({ block: "center" });
  };
}

export function internalLast(fields) {
  return fields.toSorted((a, b) => (a.kind === "internal") - (b.kind === "internal"));
}

/** Tells whether a field is in `frame` and has each word of the search in its path or type. */
export function matcher(store, search, frame) {
  const words = search.toLowerCase().split(/\s+/);
  return (field) => {
    const format = store.format(field, frame);
    const text = format && `${field.path} ${format.type}`.toLowerCase();
    return Boolean(format) && words.every((word) => text.includes(word));
  };
}
