/**
 * It must cross as it is: from a plain array, componentize-qjs cuts a `u32` down to 2 ** 31 - 1.
 * @param {number} length
 */
export function emptyBitmap(length) {
  return new Uint32Array((length + 31) >>> 5);
}

/**
 * @param {Uint32Array} bitmap
 * @param {number} index
 */
export function setBit(bitmap, index) {
  bitmap[index >>> 5] |= 1 << index;
}

/**
 * @param {Wit.Bitmap} bitmap May be empty.
 * @param {number} index
 */
export function hasBit(bitmap, index) {
  return (bitmap[index >>> 5] & (1 << index)) !== 0;
}

/**
 * @param {Wit.Bitmap} bitmap
 * @param {(index: number) => void} visit
 */
export function forEachBit(bitmap, visit) {
  for (let at = 0; at < bitmap.length; at++) {
    for (let word = bitmap[at]; word !== 0; word &= word - 1) visit(at * 32 + 31 - Math.clz32(word & -word));
  }
}
