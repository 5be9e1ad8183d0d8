// A key that is an argument passes through the model, and into its transcript.
const KEY = /^(api[_-]?key|(access|auth)[_-]?token|password|secret)$/i;

/** @type {import("./plugin.js").Plugin} */
export default {
  id: "keys-in-arguments",
  check: async ({ toolsList }) =>
    toolsList.flatMap((tool) =>
      Object.keys(tool.inputSchema?.properties ?? {})
        .filter((name) => KEY.test(name))
        .map((name) => ({
          checkId: "keys-in-arguments:parameter",
          severity: "medium",
          component: `${tool.name}.${name}`,
          title: "A tool takes a credential as an argument",
          remediation: "Take it from a header or the server's environment.",
        })),
    ),
};
