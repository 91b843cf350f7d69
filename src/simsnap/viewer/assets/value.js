// One value of the tree, decoded when it is asked for.

const TYPED_ARRAYS = {
  b1: Uint8Array,
  i1: Int8Array,
  i2: Int16Array,
  i4: Int32Array,
  i8: BigInt64Array,
  u1: Uint8Array,
  u2: Uint16Array,
  u4: Uint32Array,
  u8: BigUint64Array,
  f4: Float32Array,
  f8: Float64Array,
};

export class Value {
  constructor(format, bytes, offset) {
    Object.assign(this, format);
    this.bytes = bytes.subarray(offset, offset + format.kept);
    // A long value is told from another by the digest that follows it.
    const end = offset + format.kept + format.seal;
    this.identity = format.seal ? bytes.subarray(end - format.seal, end) : this.bytes;
  }

  get numeric() {
    return this.code in TYPED_ARRAYS;
  }

  get abridged() {
    return this.kept < this.whole;
  }

  get size() {
    return this.shape.reduce((product, length) => product * length, 1);
  }

  get text() {
    return new TextDecoder().decode(this.bytes);
  }

  /** The elements from `start`, in row order; 64-bit integers are BigInts. */
  elements(start = 0, count = Infinity) {
    const Elements = TYPED_ARRAYS[this.code];
    const width = Elements.BYTES_PER_ELEMENT;
    return new Elements(this.bytes.slice(start * width, (start + count) * width).buffer);
  }

  /** The place of a flat element, such as "[3, 1]". */
  indexOf(element) {
    const index = [];
    for (const length of this.shape.toReversed()) {
      index.unshift(element % length);
      element = Math.floor(element / length);
    }
    return `[${index.join(", ")}]`;
  }

  /** The first flat element of one of `parts`, which are its named rows, and their number. */
  extentOf({ row, rows }) {
    const width = this.size / this.shape[0];
    return [row * width, rows * width];
  }

  partAt(element) {
    const row = Math.floor(element / (this.size / this.shape[0]));
    return this.parts.find((part) => part.row <= row && row < part.row + part.rows);
  }

  /** What the engine calls a flat element, such as "hip_1" or "torso[2]"; else its place. */
  nameOf(element) {
    const part = this.partAt(element);
    if (!part) return this.indexOf(element);
    const [start, count] = this.extentOf(part);
    return count > 1 ? `${part.name}[${element - start}]` : part.name;
  }

  /** Like `preview`, for one of `parts`. */
  previewOf(part, count, digits) {
    const [start, size] = this.extentOf(part);
    const elements = this.elements(start, Math.min(size, count));
    const shown = Array.from(elements, (element) => this.spell(element, digits));
    if (shown.length < size) shown.push("…");
    return size > 1 ? `[${shown.join(", ")}]` : shown[0];
  }

  sameLayout(other) {
    return this.code === other.code && String(this.shape) === String(other.shape);
  }

  equals(other) {
    return (
      this.type === other.type &&
      this.whole === other.whole &&
      this.sameLayout(other) &&
      this.identity.every((byte, at) => byte === other.identity[at])
    );
  }

  /** One element as text: with all the digits that tell it apart, or only `digits`. */
  spell(element, digits) {
    if (this.code === "b1") return element ? "True" : "False";
    if (Object.is(element, -0)) return "-0";
    digits ??= this.code === "f4" ? 9 : null;
    return String(digits && this.code[0] === "f" ? Number(element.toPrecision(digits)) : element);
  }

  /** The start of the value as text, of about `count` numbers. */
  preview(count, digits) {
    if (this.code === "order") return this.type;
    if (!this.numeric) {
      const start = this.bytes.subarray(0, 20 * count);
      const text =
        this.code === "text"
          ? new TextDecoder().decode(start)
          : Array.from(start, (byte) => byte.toString(16).padStart(2, "0")).join("");
      return start.length < this.whole ? `${text}…` : text;
    }
    const shown = Array.from(this.elements(0, count), (element) => this.spell(element, digits));
    if (!this.shape.length) return shown[0];
    if (shown.length === this.size && this.shape.length === 1) return `[${shown.join(", ")}]`;
    return `${this.shape.join("×")} [${shown.join(", ")}${shown.length < this.size ? ", …" : ""}]`;
  }
}
