// Builds elements. Text from a snapshot only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/** A clickable line of the tree or of the differences. */
export function row(className, name, value, onclick) {
  const parts = [element("span", "name", name), " ", element("span", "value", value)];
  return Object.assign(element("button", `row ${className}`, ...parts), { onclick });
}

/** The rows for the first `limit` items, and a button for the rest. */
export function firstRows(items, limit, toRows, showMore) {
  const rows = items.slice(0, limit).flatMap(toRows);
  const rest = items.length - limit;
  return rest > 0 ? [...rows, row("more", "", `… ${rest} more`, showMore)] : rows;
}

export function say(text, isError = false) {
  Object.assign(byId("message"), { textContent: text, className: isError ? "error" : "" });
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
