// Loads a JavaScript plugin or configuration, in a process of its own.
//
// It reads {module, isFile, context, rules} on stdin, and ends stdout with one line of JSON: the
// module's findings for that context, or without a context the module's default export.
import { readFileSync, writeSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** @type {{module: string, isFile: boolean, context?: object, rules?: Record<string, object>}} */
const { module, isFile, context, rules } = JSON.parse(readFileSync(0, "utf8"));

try {
  const loaded = await import(isFile ? pathToFileURL(resolve(module)).href : module);
  const exported = loaded.default ?? loaded;
  const answer = context ? await exported.check({ ...context, config: rules?.[exported.id] ?? {} }) : exported;
  // The exit is explicit, because the module's timers or sockets would keep the process alive.
  process.stdout.write(`\n${JSON.stringify(answer ?? null)}\n`, () => process.exit(0));
} catch (error) {
  writeSync(2, String(error));
  process.exit(1);
}
