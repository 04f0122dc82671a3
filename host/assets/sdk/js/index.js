// What `import … from "lontra"` gives. It is described in types.d.ts.

export { Counter } from "./guest/counter.js";
export { PluginError } from "./guest/errors.js";
export { lookup, lookupMany } from "./guest/lookup.js";
