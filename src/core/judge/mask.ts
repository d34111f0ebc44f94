// Readers have no agent code, so the masked form of a call's arguments is stored with each decision about the call.

import type { Agent } from '../../api/define-agent.js';
import { asStored, deepFreeze, type Json, same } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { LIMITS, oversized } from '../../format/limits.js';
import { callsInHand, type RunRecord } from '../record/record.js';

/** Undefined if no hook changes the arguments, and null if one cannot say what may be shown. */
export function maskOf({ hooks }: Agent, args: Json): Json | undefined {
  try {
    const masked = hooks.reduce((shown, hook) => {
      const given = hook.mask ? hook.mask(deepFreeze(shown)) : shown;
      return given === shown ? shown : asStored(given);
    }, args);
    if (same(masked, args)) return undefined;
    return oversized('the value', masked, LIMITS.argsBytes) ? null : masked;
  } catch {
    return null;
  }
}

/** Adds what the `mask` hooks make of the arguments that a decision is about. */
export function withMasks(agent: Agent, record: RunRecord, fact: Fact): Fact {
  if (!agent.hooks.some((hook) => hook.mask)) return fact;
  if (fact.type === 'reviewed') {
    const changed = callsInHand(record).flatMap(({ position, args }) => {
      const masked = maskOf(agent, args);
      return masked === undefined ? [] : [[position, masked] as const];
    });
    return changed.length === 0 ? fact : { ...fact, masked: Object.fromEntries(changed) };
  }
  if (!('call' in fact) || !('args' in fact) || fact.args === undefined) return fact;
  const masked = maskOf(agent, fact.args);
  return masked === undefined ? fact : { ...fact, masked };
}
