// UTF-8, by way of the engine's URI functions, which loop in C.

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    const binary = unescape(encodeURIComponent(String(text).toWellFormed()));
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
    return bytes;
  }
}

const NEXT = "[\x80-\xbf]";
const TWO_OF_THREE = `(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]${NEXT})`;
const TWO_OF_FOUR = `(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]${NEXT})`;
const WHOLE = `[\xc2-\xdf]${NEXT}|${TWO_OF_THREE}${NEXT}|${TWO_OF_FOUR}${NEXT}{2}`;
/** A well-formed sequence of bytes, or else as much as starts one. */
const SEQUENCE = new RegExp(`(${WHOLE})|${TWO_OF_THREE}|${TWO_OF_FOUR}${NEXT}?|[\x80-\xff]`, "g");
/** Each byte is an argument, and those are limited. */
const CHUNK = 8192;

export class TextDecoder {
  encoding = "utf-8";

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError("this TextDecoder knows only UTF-8");
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBufferView | ArrayBuffer} input */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    if (stream) throw new RangeError("this TextDecoder cannot stream");
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    let binary = "";
    for (let at = 0; at < bytes.length; at += CHUNK) {
      binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK));
    }
    const text = this.#fromBinary(binary);
    return !this.ignoreBOM && text.startsWith("\ufeff") ? text.slice(1) : text;
  }

  /** @param {string} binary */
  #fromBinary(binary) {
    try {
      return decodeURIComponent(escape(binary));
    } catch {
      if (this.fatal) throw new TypeError("the bytes are not valid UTF-8");
      return binary.replace(SEQUENCE, (_, whole) => (whole ? decodeURIComponent(escape(whole)) : "\ufffd"));
    }
  }
}
