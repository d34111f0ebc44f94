// Hooks may copy a run's context into a call, and the model must never read that.

import { isObject, type Json, same } from '../../basics/json.js';
import * as notices from '../notices.js';
import type { CallRecord } from './record.js';

/** The arguments as the model wrote them, with what it was told of approvers' edits. */
export const knownOf = ({ proposed, written = proposed, known = written }: CallRecord): Json => known;

/** A call's arguments for the model to read. A field that hooks added is left out, and one that they changed says so. */
export const argsForModel = (call: CallRecord): Json => visible(knownOf(call), call.args);

function visible(known: Json, real: Json): Json {
  if (same(known, real)) return known;
  if (Array.isArray(known) && Array.isArray(real) && known.length === real.length) {
    return known.map((item, index) => visible(item, real[index]));
  }
  if (!isObject(known) || !isObject(real)) return notices.CHANGED_BY_RULE;
  const kept = Object.entries(known).filter(([key]) => Object.hasOwn(real, key));
  return Object.fromEntries(kept.map(([key, inner]) => [key, visible(inner, real[key] ?? null)]));
}

/** For a call that format 2 handed over without the model's own arguments: hides each text that holds the context's. */
export function withoutContext(args: Json, context: Json): Json {
  const leavesOf = (value: Json): string[] =>
    typeof value === 'object' ? Object.values(value ?? {}).flatMap(leavesOf) : [String(value)];
  const hidden = leavesOf(context).filter(Boolean);
  if (hidden.length === 0) return args;
  const holdsOne = (value: unknown) => typeof value !== 'object' && hidden.some((text) => String(value).includes(text));
  return JSON.parse(JSON.stringify(args), (_key, value) => (holdsOne(value) ? notices.CHANGED_BY_RULE : value));
}
