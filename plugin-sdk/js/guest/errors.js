// What the operator reads when a plugin fails.

const MAX_FRAMES = 8;

export class PluginError extends Error {}

/**
 * On one line and innermost first, since the daemon cuts long messages.
 * @param {unknown} error
 * @returns {string}
 */
export function describe(error) {
  if (error instanceof PluginError) return error.message;
  if (!(error instanceof Error)) return String(error);
  const frames = [...String(error.stack).matchAll(/^ *at (.*)$/gm)].map((line) => line[1]).slice(0, MAX_FRAMES);
  const text = frames.length > 0 ? `${error} (at ${frames.join(", from ")})` : String(error);
  return error.cause === undefined ? text : `${text}; caused by ${describe(error.cause)}`;
}

/**
 * Calls the host, whose refusals are meant for the operator.
 * @template T
 * @param {() => T} call
 */
export function askHost(call) {
  try {
    return call();
  } catch (/** @type {any} */ refusal) {
    const reason = refusal?.payload ?? refusal;
    throw typeof reason === "string" ? new PluginError(reason) : refusal;
  }
}

/**
 * Names a value without quoting it.
 * @param {unknown} value
 */
export function kindOf(value) {
  if (value === null || value === undefined) return String(value);
  if (value instanceof Promise) return "a Promise (a plugin cannot be async)";
  return `a value of type ${typeof value === "object" ? (value.constructor?.name ?? "Object") : typeof value}`;
}
