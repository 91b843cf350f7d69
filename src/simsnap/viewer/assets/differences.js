// The differences from the selected snapshot to the compared one.

import { byId, counted, firstRows, row } from "dom.js";
import { matcher } from "search.js";
import { internalLast } from "tree.js";

const ROWS_AT_ONCE = 100;

export function differences(store, change) {
  const [list, note] = ["differences", "differences-note"].map(byId);
  let shown = ROWS_AT_ONCE;

  return function show({ history, selected, compared, search }) {
    if (compared === null) {
      note.textContent = "Shift-click the timeline to compare.";
      return list.replaceChildren();
    }
    const all = internalLast(changedFields(store, selected, compared));
    const matchers = [selected, compared].map((frame) => matcher(store, search, frame));
    const differsIn = (field, part) =>
      !part || partDiffers(store.value(field, selected), store.value(field, compared), part);
    const isFound = (field) =>
      matchers.some((matchesOf) => matchesOf(field).some((part) => differsIn(field, part)));
    const found = search ? all.filter(isFound) : all;
    const [from, to] = [selected, compared].map((index) => history.names[index]);
    const count = all.length ? counted(all.length, "path") : "none";
    note.textContent = `${found === all ? "" : `${found.length} of `}${count}, ${from} → ${to}`;

    function toRow(field) {
      const [a, b] = [store.value(field, selected), store.value(field, compared)];
      const kind = a && b ? "changed" : a ? "removed" : "added";
      const detail = a && b ? describeChange(a, b) : (a ?? b).preview(4);
      return row(kind, field.path, detail, () => field.isNode || change({ plotted: field, part: null }));
    }
    function showMore() {
      shown *= 2;
      change({});
    }
    list.replaceChildren(...firstRows(found, shown, toRow, showMore));
  };
}

function changedFields(store, a, b) {
  const inBoth = (field) => store.has(field, a) && store.has(field, b);
  const inOne = (field) => store.has(field, a) !== store.has(field, b);
  return store.fields.filter((field) => {
    // A node that came or went stands for all that is below it.
    if (!store.differs(field, a, b) || (field.parent && !inBoth(field.parent))) return false;
    if (!field.isNode || !inBoth(field)) return true;
    return store.format(field, a).type !== store.format(field, b).type || !field.below.some(inOne);
  });
}

function partDiffers(a, b, part) {
  if (!a || !b || !a.sameLayout(b) || a.abridged || b.abridged) return true;
  const [x, y] = [a, b].map((value) => value.elements(...value.extentOf(part)));
  return x.some((element, at) => !Object.is(element, y[at]));
}

function describeChange(a, b) {
  if (a.type !== b.type) return `type ${a.type} → ${b.type}`;
  if (a.code === "order") return "the order of its contents";
  if (!a.numeric || !a.sameLayout(b)) return `${a.preview(4)} → ${b.preview(4)}`;
  if (a.abridged || b.abridged) return "too large for this page to measure; use simsnap diff";

  const [x, y] = [a.elements(), b.elements()];
  const Bits = { f4: Int32Array, f8: BigInt64Array }[a.code];
  const [xBits, yBits] = [x, y].map((each) => (Bits ? new Bits(each.buffer) : each));
  let [count, first, largest] = [0, null, 0];
  for (let at = 0; at < x.length; at++) {
    if (xBits[at] === yBits[at]) continue;
    count++;
    first ??= at;
    largest = Math.max(largest, absoluteError(x[at], y[at]));
  }
  let text = `${a.spell(x[first])} → ${b.spell(y[first])}`;
  if (Bits && !Number.isNaN(x[first]) && !Number.isNaN(y[first])) {
    const [p, q] = [xBits, yBits].map((bits) => rank(bits[first], 8 * Bits.BYTES_PER_ELEMENT));
    const ulps = Math.abs(Number(p - q));
    text += ` (${ulps < 1e6 ? counted(ulps, "ulp") : `${ulps.toExponential(1)} ulps`})`;
  }
  const place = `${a.indexOf(first)}${a.partAt(first) ? ` (${a.nameOf(first)})` : ""}`;
  if (a.shape.length) text = `${count} of ${x.length} differ, first ${place} ${text}`;
  if (a.code === "b1") return text;
  return `${text}, ${a.shape.length ? "largest " : ""}error ${Number(largest.toPrecision(3))}`;
}

function absoluteError(a, b) {
  if (Number.isNaN(a) || Number.isNaN(b)) return Object.is(a, b) ? 0 : Infinity;
  return Math.abs(Number(a - b));
}

/** Floats of one sign are ordered as their bits are. */
function rank(bits, width) {
  const magnitude = BigInt.asUintN(width - 1, BigInt(bits));
  return bits < 0 ? -magnitude : magnitude;
}
