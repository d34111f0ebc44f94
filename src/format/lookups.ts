// What a hook asks for from outside, and what it gets.
import type { Json, JsonObject } from '../basics/json.js';
import { cut, LIMITS, oversized } from './limits.js';
import type { HookPoint, Plan, Usage } from './terms.js';

/** `output` is the JSON Schema of the object that is wanted in place of text. */
export type ModelQuestion = { kind: 'model'; prompt: string; model?: string | undefined; output?: JsonObject };
/** `filled` is `args` with the defaults of the tool's schema, if it has any. */
export type ToolRead = { kind: 'read'; tool: string; args: Json; filled?: Json; plan: Plan };

export interface Lookup {
  /** The hook that asks. */
  by: string;
  when: HookPoint;
  /** The position of the call that is being judged. Null for a user's message or a reply. */
  call: number | null;
  request: ToolRead | ModelQuestion;
  /** Set if the hook is shadowed, so that its tokens count against no budget. */
  shadowed?: true;
}

/** `unrecorded` is a back-test's finding for a look-up that its recording cannot answer. */
export type Finding = { usage?: Usage } & (
  | { outcome: 'found'; value: Json }
  | { outcome: 'failed'; error: string }
  | { outcome: 'unrecorded' }
);

/** The fact that ends a look-up. */
export type Found = { type: 'found'; finding: Finding };

/** What makes two requests the same one. How a tool is run has no part in that. */
export const gistOf = (request: Lookup['request']) =>
  request.kind === 'read' ? { tool: request.tool, args: request.args } : request;

export const notFound = (error: string, usage?: Usage): Found => ({
  type: 'found',
  finding: { outcome: 'failed', error: cut(error), ...(usage && { usage }) },
});

/** A rule must not judge by a part of the facts, so a value past the limit is a failure and is not cut. */
export function found(value: Json, usage?: Usage): Found {
  const problem = oversized('its result', value, LIMITS.lookupBytes);
  if (problem) return notFound(problem, usage);
  return { type: 'found', finding: { outcome: 'found', value, ...(usage && { usage }) } };
}
