// Hooks may copy a run's context into a call, and the model must never read that.

import type { Json } from '../../basics/json.js';
import { isObject, same } from '../../basics/json.js';

declare const checked: unique symbol;

/** Arguments that the model may read. Only this file makes them, and a notice takes no others. */
export type KnownArgs = { readonly value: Json; readonly [checked]: true };

const CHANGED_BY_RULE = '[set by a rule]';

/** A field that hooks added is left out, and one that they changed says so. */
export const argsForModel = ({ known, args }: { known: Json; args: Json }) =>
  ({ value: visible(known, args) }) as KnownArgs;

function visible(known: Json, real: Json): Json {
  if (same(known, real)) return known;
  if (Array.isArray(known) && Array.isArray(real) && known.length === real.length) {
    return known.map((item, index) => visible(item, real[index]));
  }
  if (!isObject(known) || !isObject(real)) return CHANGED_BY_RULE;
  const kept = Object.entries(known).filter(([key]) => Object.hasOwn(real, key));
  return Object.fromEntries(kept.map(([key, inner]) => [key, visible(inner, real[key] ?? null)]));
}
