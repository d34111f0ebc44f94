import { messageOf } from '../../basics/errors.js';
import { provideGlobals } from './globals.js';
import { skipPromiseStacks } from './promise-stacks.js';

/** Part of the message of every error that `loadInSandbox` throws. */
export const FAILED_TO_LOAD = 'runs in the workflow sandbox, where';
/** The worker sets this global to the names of its environment variables. Their values stay outside. */
export const VARIABLE_NAMES = '__loopVetoVariableNames';

/** Loads agents' modules in the sandbox, and says what to change if their code cannot work there. */
export function loadInSandbox<Exports>(files: string, load: () => Exports): Exports {
  provideGlobals();
  skipPromiseStacks();
  const refused = guardEnvironment();
  try {
    const loaded = load();
    // The agent may have caught the error and gone on with a fallback.
    if (refused[0]) throw refused[0];
    return loaded;
  } catch (error) {
    throw new Error(`${files} ${FAILED_TO_LOAD} ${explain(refused[0] ?? error)}`);
  }
}

/**
 * With no `process` at all, `globalThis.process?.env.LIMIT ?? 1000` would silently give its fallback here
 * and the real limit in Node. So reading a variable that is set throws. The errors are collected in the result.
 */
function guardEnvironment(): Error[] {
  const refused: Error[] = [];
  const env = {};
  for (const name of Reflect.get(globalThis, VARIABLE_NAMES) ?? []) {
    const get = () => {
      const error = new Error(
        `process is not defined as it is in Node, and process.env.${name} cannot be read. ` +
          "Write the value in the code, pass it in the run's context, or read it in tools.ts.",
      );
      refused[0] ??= error;
      throw error;
    };
    Object.defineProperty(env, name, { get, enumerable: true });
  }
  // Libraries that find a `process` go on to look for `process.versions.node`.
  Object.assign(globalThis, { process: { env, versions: {} } });
  return refused;
}

function explain(error: unknown): string {
  const message = messageOf(error);
  if (message.includes('process.env.')) return message;
  if (/Workflow uninitialized|only be used from workflow context/.test(message)) {
    return (
      'the clock (Date) and random numbers cannot be read while it loads. ' +
      "Use run.now in a hook, and put today's date in the prompt or in a tool's result."
    );
  }
  return `${message.replace(/\.$/, '')}. Move that code to tools.ts.`;
}
