// Holds the frames that recording.py wrote, as each field's list of changes.

import { Value } from "value.js";

class Field {
  constructor(parent, name, kind) {
    Object.assign(this, { parent, name, kind });
    this.isNode = kind === "node" || kind === "component";
    if (!parent) this.path = "/";
    else if (!this.isNode) this.path = `${parent.path}.${name}`;
    else this.path = `${parent.parent ? parent.path : ""}/${name}`;
    this.below = this.isNode ? [] : null;
    this.data = this.isNode ? new Map() : null;
    // Three numbers for each change: the frame, the format, and the offset in the frame's bytes.
    this.changes = [];
    parent?.below.push(this);
    if (kind === "datum") parent.data.set(name, this);
  }

  get everChanges() {
    return this.changes.length > 3;
  }

  /** The place in `changes` of the last change at or before `frame`; negative if none. */
  changeAt(frame) {
    let [low, high] = [0, this.changes.length / 3];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.changes[3 * middle] <= frame) low = middle + 1;
      else high = middle;
    }
    return 3 * (low - 1);
  }
}

export class Store {
  fields = [];
  frames = [];
  #formats = [null];
  #tables = [[]];

  /** Adds the records in an ArrayBuffer, and returns the last status among them. */
  read(buffer) {
    const view = new DataView(buffer);
    let status = null;
    for (let at = 0; at < buffer.byteLength;) {
      const text = new Uint8Array(buffer, at + 4, view.getUint32(at, true));
      const header = JSON.parse(new TextDecoder().decode(text));
      const body = new Uint8Array(buffer, at + 4 + text.length, header.length);
      if (header.names) this.#addNames(header.names);
      if (header.frame) this.#addFrame(header.frame, body);
      status = header.status ?? status;
      at = body.byteOffset + body.length;
    }
    return status;
  }

  /** A field's value in a frame, or null where the frame lacks it. */
  value(field, frame) {
    if (!field || !this.has(field, frame)) return null;
    const place = field.changeAt(frame);
    const [from, format, offset] = field.changes.slice(place, place + 3);
    return new Value(this.#formats[format], this.frames[from].bytes, offset);
  }

  format(field, frame) {
    return this.#formats[field.changes[field.changeAt(frame) + 1] ?? 0];
  }

  has(field, frame) {
    return this.format(field, frame) !== null;
  }

  differs(field, a, b) {
    if (field.changeAt(a) === field.changeAt(b)) return false;
    const [first, second] = [this.value(field, a), this.value(field, b)];
    return first && second ? !first.equals(second) : first !== second;
  }

  #addNames({ fields, formats, tables }) {
    for (const [parent, name, kind] of fields) {
      this.fields.push(new Field(this.fields[parent], name, kind));
    }
    for (const table of tables) {
      this.#tables.push(table.map(([name, row, rows]) => ({ name, row, rows })));
    }
    for (const [type, code, shape, whole, kept, seal, table] of formats) {
      this.#formats.push({ type, code, shape, whole, kept, seal, parts: this.#tables[table] });
    }
  }

  #addFrame(frame, bytes) {
    if (this.frames.at(-1)?.passing) this.#dropLastFrame();
    const index = this.frames.push({ ...frame, bytes, index: this.frames.length }) - 1;
    const numbers = new Int32Array(bytes.slice(0, 8 * frame.changes).buffer);
    let [field, offset] = [0, numbers.byteLength];
    for (let change = 0; change < frame.changes; change++) {
      const format = numbers[frame.changes + change];
      field += numbers[change];
      this.fields[field].changes.push(index, format, offset);
      if (format) offset += this.#formats[format].kept + this.#formats[format].seal;
    }
  }

  #dropLastFrame() {
    const { index } = this.frames.pop();
    for (const { changes } of this.fields) {
      if (changes.at(-3) === index) changes.length -= 3;
    }
  }
}

/** The records that page.py compressed and wrote as base64. */
export function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}
