// When a run goes on in a new execution.

import type { Agent } from '../api/define-agent.js';
import type { Step } from '../format/facts.js';
import { LIMITS } from '../format/limits.js';
import type { Situation } from './ports.js';
import { type RunRecord, updatesOf } from './record/record.js';
import { isConversation } from './scopes/scope.js';

/** Rolls over before replaying the execution gets slow. The loop asks only where no call is under way. */
export function rollOver(agent: Agent, record: RunRecord, { history, canHandOver }: Situation): Step | undefined {
  const { rollover = isConversation(record) || agent.compact !== undefined } = record.settings;
  if (!rollover) return undefined;
  const events = rollover === true ? LIMITS.rolloverEvents : rollover.afterEvents;
  const isDue = history.events >= events || history.bytes >= LIMITS.rolloverBytes;
  // What comes before a turn, such as reading token budgets, could otherwise fill one execution after another.
  const { turnsBefore, updatesBefore } = record.execution;
  const hasGoneOn = record.turn > turnsBefore || updatesOf(record) > updatesBefore;
  return isDue && hasGoneOn && canHandOver(record) ? { step: 'rollover' } : undefined;
}

/** FNV-1a with 64 bits, since the sandbox has no `crypto`. It is stored, so it must never change. */
export function messageHash(text: string): string {
  const bytes = new TextEncoder().encode(text);
  return bytes
    .reduce((sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n)
    .toString(36);
}
