// What a search finds: fields by path, type and the names of their nodes, and named rows of arrays.

// Where engines and users keep what a body or a link is called.
const TITLES = ["name", "link", "label", "userData"];

/** The names in a node's own data, as PyBullet's `body1` is called `panda`. */
export function titleOf(store, node, frame) {
  const values = TITLES.map((name) => store.value(node.data.get(name), frame));
  const texts = values.filter((value) => value?.code === "text" && value.type === "str");
  return texts.map((value) => value.preview(4)).join(" ");
}

/**
 * Gives a field's matches in `frame`, each of which has every word of the search: null for the
 * whole field, or else parts of it.
 */
export function matcher(store, search, frame) {
  const words = search.toLowerCase().split(/\s+/);
  const titles = new Map();

  function titlesDownTo(node) {
    if (!node) return "";
    if (!titles.has(node)) {
      titles.set(node, `${titlesDownTo(node.parent)} ${titleOf(store, node, frame)}`);
    }
    return titles.get(node);
  }

  return (field) => {
    const format = store.format(field, frame);
    if (!format) return [];
    const known = titlesDownTo(field.isNode ? field : field.parent);
    const text = `${field.path} ${format.type} ${known}`.toLowerCase();
    const missing = words.filter((word) => !text.includes(word));
    if (!missing.length) return [null];
    return format.parts.filter((part) => {
      const whole = `${field.path}[${part.name}]`.toLowerCase();
      return missing.every((word) => whole.includes(word));
    });
  };
}
