// Short names for the types generated from openapi.yaml. Only the type checker reads this file.

/** @typedef {import("mdpd-api").components["schemas"]} Schemas */
/** @typedef {Schemas["Algorithm"]} Algorithm */
/** @typedef {Schemas["Answer"]} Answer */
/** @typedef {Schemas["Job"]} Job */
/** @typedef {Schemas["Label"]} Label */
/** @typedef {Schemas["ModelSummary"]} ModelSummary */
/** @typedef {Schemas["Problem"]} Problem */
/** @typedef {Schemas["Progress"]} Progress */
/** @typedef {Schemas["Step"]} Step */

/** @typedef {Record<string, unknown>} Options Request options; `null` removes one. */

export {};
