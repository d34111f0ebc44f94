import { messageOf } from '../../basics/errors.js';
import { skipPromiseStacks } from '../temporal-internals/promise-stacks.js';
import { provideGlobals } from './globals.js';

/** Part of the message of every error that `loadInSandbox` throws. */
export const FAILED_TO_LOAD = 'runs in the workflow sandbox, where';

/** Loads agents' modules in the sandbox, and says what to change if their code cannot work there. */
export function loadInSandbox<Exports>(files: string, load: () => Exports): Exports {
  provideGlobals();
  skipPromiseStacks();
  try {
    return load();
  } catch (error) {
    throw new Error(`${files} ${FAILED_TO_LOAD} ${explain(error)}`);
  }
}

function explain(error: unknown): string {
  const message = messageOf(error);
  if (/Workflow uninitialized|only be used from workflow context/.test(message)) {
    return (
      'the clock (Date) and random numbers cannot be read while it loads. ' +
      "Use run.now in a hook, and put today's date in the prompt or in a tool's result."
    );
  }
  return `${message.replace(/\.$/, '')}. Move that code to tools.ts.`;
}
