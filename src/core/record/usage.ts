// The tokens that a run has used, and which of them its budgets count.

import type { FactOf } from '../../format/facts.js';
import { NO_USAGE } from '../../format/messages.js';
import type { Usage } from '../../format/terms.js';
import type { RunRecord } from './record.js';
import { revised } from './record.js';

export const addUsage = (a: Usage, b: Usage, times = 1): Usage =>
  Object.freeze({
    input: a.input + times * b.input,
    output: a.output + times * b.output,
    cached: a.cached + times * b.cached,
    reasoning: a.reasoning + times * b.reasoning,
  });

export const countedUsage = ({ usage, metering }: RunRecord): Usage => addUsage(usage, metering.offset);

/** Adds tokens that a provider `reported`, or the same for a `shadowed` hook, or tokens that are only `estimated`. */
export function withUsage(record: RunRecord, usage: Usage, kind: 'reported' | 'shadowed' | 'estimated' = 'reported') {
  if (usage === NO_USAGE) return record;
  const { unbooked, offset, longestReply } = record.metering;
  const [reported, counted] = [kind === 'estimated' ? 0 : 1, kind === 'shadowed' ? 0 : 1];
  const metering = {
    ...record.metering,
    unbooked: addUsage(unbooked, usage, counted),
    offset: addUsage(offset, usage, counted - reported),
    longestReply: Math.max(longestReply, usage.output * counted),
  };
  return revised(record, { usage: addUsage(record.usage, usage, reported), metering });
}

export function withBooking(record: RunRecord, { claims, stage }: FactOf<'metered'>): RunRecord {
  const { metering } = record;
  const number = metering.number + 1;
  const held = stage === 'hold' ? { number, claims } : stage ? undefined : metering.held;
  const replaces = stage === 'correct' ? metering.held?.number : undefined;
  const booking = { unbooked: NO_USAGE, number, claims, stage, held, replaces, receipts: [], fresh: true };
  return revised(record, { metering: { ...metering, ...booking } });
}
