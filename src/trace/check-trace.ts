import { UsageError } from '../basics/errors.js';
import type { Trace } from './types.js';

export function checkTrace(what: string, trace: Trace): void {
  if (!Array.isArray(trace?.turns))
    throw new UsageError(`${what} needs a trace, as \`trace\` or \`toTrace\` gives it.`);
}
