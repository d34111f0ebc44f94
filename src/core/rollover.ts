// When a run goes on in a new execution, and how it makes its record small enough to hand over.

import type { Agent } from '../api/define-agent.js';
import { LIMITS } from '../format/limits.js';
import type { JudgeInput } from './judge/chain.js';
import { holdTokens } from './metering.js';
import type { Move, Situation } from './ports.js';
import { abridge } from './record/abridge.js';
import { type RunRecord, updatesOf } from './record/record.js';
import { endedScope, isConversation } from './scopes/scope.js';
import { historyUsed } from './scopes/stopping.js';
import { compactPast, leaveOut } from './transcript/compaction.js';

/** A transcript of more tokens than this is summarised if its record is too large to hand over. */
const CARRIED_TOKENS = 25_000;

/** Whether a run is of a kind that rolls over, unless it was told not to. */
export const mayBeLong = (agent: Agent, record: RunRecord): boolean =>
  isConversation(record) || agent.compact !== undefined || !!record.settings.rollover;

/** Rolls over before replaying the execution gets slow. The loop asks only where no call is under way. */
export function rollOver(input: JudgeInput, situation: Situation): Move | undefined {
  const { agent, record } = input;
  const { history } = situation;
  const { rollover = mayBeLong(agent, record) } = record.settings;
  if (!rollover || record.refusal) return undefined;
  const events = rollover === true ? LIMITS.rolloverEvents : rollover.afterEvents;
  const isDue = history.events >= events || history.bytes >= LIMITS.rolloverBytes;
  // What comes before a turn, such as reading token budgets, could otherwise fill one execution after another.
  const { turnsBefore, updatesBefore } = record.execution;
  const hasGoneOn = record.turn > turnsBefore || updatesOf(record) > updatesBefore;
  const handover = isDue && hasGoneOn ? situation.handover(record) : 'not now';
  if (handover === 'fits') return { step: 'rollover' };
  return handover === 'too large' ? (abridge(record) ?? summarise(input, situation)) : undefined;
}

/** A summary is written only for a turn. Once the history is half full, the run no longer waits for a good one. */
function summarise(input: JudgeInput, situation: Situation): Move | undefined {
  if (input.record.settings.gate) return leaveOut(input, CARRIED_TOKENS);
  const step = endedScope(input.record) ? undefined : compactPast(input, CARRIED_TOKENS);
  if (!step) return undefined;
  const isNeeded = historyUsed(input.record, situation) >= 1 / 2;
  return holdTokens(input, step) ?? (isNeeded ? { ...step, neededFor: 'history' } : step);
}

/** FNV-1a with 64 bits, since the sandbox has no `crypto`. It is stored, so it must never change. */
export function messageHash(text: string): string {
  const bytes = new TextEncoder().encode(text);
  return bytes
    .reduce((sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n)
    .toString(36);
}
