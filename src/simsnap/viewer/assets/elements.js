// Reads the Elements box: flat indices, ranges and names, such as "0-2, 7" or "hip".

const MOST_ELEMENTS = 24;
const FIRST_ELEMENTS = 6;
const RANGE = /(\d+)(?:\s*[-–]\s*(\d+))?/g;

/** The elements of `value` to plot, and what is wrong with `text`, if anything. */
export function chooseElements(text, value) {
  const first = span(0, Math.min(FIRST_ELEMENTS, value.size));
  const isName = value.parts.some((part) => part.name === text);
  const terms = (isName ? [text] : text.split(/[,;]/)).filter((term) => term.trim());
  const problems = [];
  const chosen = terms.flatMap((term) => elementsOf(term, value, (why) => problems.push(why)));
  const distinct = [...new Set(chosen)];
  if (distinct.length > MOST_ELEMENTS) problems.push(`only ${MOST_ELEMENTS} are plotted`);
  return {
    elements: distinct.length ? distinct.slice(0, MOST_ELEMENTS) : first,
    problem: problems.length ? `Elements: ${problems[0]}.` : "",
  };
}

function elementsOf(term, value, complain) {
  const exact = value.parts.filter((part) => part.name === term || part.name === term.trim());
  if (!exact.length && !term.replace(RANGE, "").trim()) {
    return [...term.matchAll(RANGE)].flatMap(([text, ...ends]) => {
      const [low, high] = [ends[0], ends[1] ?? ends[0]].map(Number).sort((a, b) => a - b);
      if (high >= value.size) complain(`${text} is out of range; ${extent(value)}`);
      return span(low, Math.min(high + 1, value.size) - low);
    });
  }
  const word = term.trim().toLowerCase();
  const like = value.parts.filter((part) => part.name.toLowerCase().includes(word));
  const parts = exact.length ? exact : like;
  if (!parts.length) {
    const kinds = value.parts.length ? "an index, a range or a name" : "an index or a range";
    complain(`"${term.trim()}" is not ${kinds} here; ${extent(value)}`);
  }
  return parts.flatMap((part) => span(...value.extentOf(part)));
}

function extent({ size }) {
  return size > 1 ? `this value has 0 to ${size - 1}` : "this value is a single number";
}

/** One more than can be plotted is enough to tell that there are too many. */
function span(start, count) {
  return Array.from({ length: Math.min(count, MOST_ELEMENTS + 1) }, (_, at) => start + at);
}
