// Every sentence of ours that a model reads.
import { cut } from '../format/limits.js';

export const blocked = (tool: string, reason: string) => `['${tool}'] blocked before it ran: ${reason}`;

export const withheld = (tool: string, reason: string) => `['${tool}'] ran, but the result was withheld: ${reason}`;

export const invalid = (tool: string, problem: string) => `['${tool}'] did not run: ${problem}`;

export const skipped = (tool: string) => `['${tool}'] did not run: the run ended first`;

export const failed = (tool: string, message: string) => `['${tool}'] failed: ${cut(message)}`;

export const unknown = (tool: string) =>
  `['${tool}'] may have happened: its outcome is unknown. Do not repeat it; tell the user.`;

export const objection = (reason: string) => `Your reply was blocked before anyone saw it: ${reason}`;

export const edited = (args: unknown) => `\nAn approver changed the arguments to ${cut(JSON.stringify(args))}.`;

export const NO_RESULT = '(no result)';
export const READ_FAILED = 'the tool had an error';
export const TOOL_GONE = 'the tool is no longer available';
export const MAY_HAVE_HAPPENED = 'the same call was made before and may have happened';
