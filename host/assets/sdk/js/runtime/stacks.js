// Makes stack traces name the author's files and lines, rather than those of the bundle.

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @typedef {{ sources: string[], mappings: string }} SourceMap */
/** @typedef {{ getFileName(): string | null, getLineNumber(): number, getFunctionName(): string | null }} Frame */

export function mapStacks() {
  // `lontra plugin build` puts it on the bundle's first line.
  const places = placesIn(/** @type {any} */ (globalThis).lontraSourceMap);
  /** @param {Frame} frame */
  const line = (frame) => {
    const place = frame.getFileName()?.endsWith("bundle.js") && places[frame.getLineNumber() - 1];
    return place ? `    at ${place} in ${frame.getFunctionName() || "<anonymous>"}\n` : "";
  };
  Object.assign(Error, {
    stackTraceLimit: 32,
    prepareStackTrace: (/** @type {unknown} */ _, /** @type {Frame[]} */ frames) => frames.map(line).join(""),
  });
}

/**
 * For each line of the bundle, where it starts in the sources, unless that is in the SDK.
 * @param {SourceMap} map
 */
function placesIn({ sources, mappings }) {
  // The bundle is two folders below the project.
  const files = sources.map((path) => (path.startsWith("../../") ? path.slice("../../".length) : undefined));
  let [source, line] = [0, 0];
  return mappings.split(";").map((segments) => {
    let place;
    for (const segment of segments.split(",")) {
      const [, sourceStep, lineStep] = numbersIn(segment);
      if (lineStep === undefined) continue;
      source += sourceStep;
      line += lineStep;
      place ??= files[source] && `${files[source]}:${line + 1}`;
    }
    return place;
  });
}

/** @param {string} segment Signed numbers of five bits to a character, least significant first. */
function numbersIn(segment) {
  const numbers = [];
  for (let at = 0, value = 0, shift = 0; at < segment.length; at++) {
    const digit = BASE64.indexOf(segment[at]);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
      value = shift = 0;
    }
  }
  return numbers;
}
