// What a run hands to its next execution, which needs nothing else to go on.
import type { Agent } from '../api/define-agent.js';
import { isObject } from '../basics/json.js';
import type { Fact, FactOf, Step } from '../format/facts.js';
import { LIMITS } from '../format/limits.js';
import { checkFormat } from '../format/versions.js';
import type { Situation } from './ports.js';
import type { PackedRecord } from './record/pack.js';
import { type RunRecord, updatesOf } from './record/record.js';
import type { ChatResult } from './result.js';

/** The input of every execution but the first. It is part of the stored format. */
export interface Handover {
  format: number;
  record: PackedRecord;
  inbox: {
    /** The messages that the run has taken and not yet read. */
    waiting: Fact[];
    /** For each message so far, the hash of its id, or else the empty string. */
    ids: string[];
    results: [exchange: number, result: ChatResult][];
    /** As the caller gave it. */
    context?: unknown;
  };
  /** What a person has said of the deferred call, if the loop has not taken it in yet. */
  answer?: Fact | undefined;
  resolutions: FactOf<'resolved'>[];
  /** How many reads hooks have asked for. */
  reads: number;
}

/** The handover in an execution's input, if it is one. Throws a `UsageError` for one in a newer format. */
export function handoverIn(input: unknown): Handover | undefined {
  if (!isObject(input) || !isObject(input.handover)) return undefined;
  checkFormat(Number(input.handover.format));
  return input.handover as unknown as Handover;
}

/** Rolls over before replaying the execution gets slow. The loop asks only where no call is under way. */
export function rollOver(agent: Agent, record: RunRecord, { history, canHandOver }: Situation): Step | undefined {
  const { chat, rollover = chat ?? agent.compact !== undefined } = record.settings;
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
