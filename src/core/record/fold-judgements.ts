// What the record keeps of a judgement: its look-ups while it lasts, and its vetoes for good.

import type { Fact, FactOf } from '../../format/facts.js';
import type { Finding } from '../../format/lookups.js';
import { expectIn } from '../calls/call.js';
import type { LookupRecord, RunRecord } from './record.js';
import { callAt, lookupOf, revised, withCall } from './record.js';
import { withUsage } from './usage.js';

const ENDS_JUDGEMENT = new Set(['screened', 'reviewed', 'refused', 'settled', 'concluded']);
const JUDGED_AGAIN = new Set(['asked', 'postponed', 'locking', 'lapsed', 'returned', 'threw']);

/** Keeps a fact's vetoes, and drops the look-ups that it makes stale. */
export function withJudgement(record: RunRecord, fact: Fact): RunRecord {
  const hooks = 'hooks' in fact ? fact.hooks.filter(({ veto }) => veto !== null) : [];
  if (hooks.length + record.lookups.length === 0) return record;
  const subject = 'call' in fact ? fact.call : null;
  const tool = subject === null ? null : callAt(record, subject).tool;
  const vetoes = [...record.vetoes, ...hooks.map(({ when, by, veto }) => ({ tool, when, by, reason: veto ?? '' }))];
  const lookups = record.lookups.flatMap((lookup) => (lookup.call === subject ? lookupAfter(fact, lookup) : lookup));
  return revised(record, { vetoes: hooks.length > 0 ? vetoes : record.vetoes, lookups });
}

function lookupAfter({ type }: Fact, lookup: LookupRecord): LookupRecord[] {
  if (ENDS_JUDGEMENT.has(type)) return [];
  if (!JUDGED_AGAIN.has(type)) return [lookup];
  // When a call is judged again, a tool is read afresh, but a model is asked only once.
  return lookup.request.kind === 'model' ? [{ ...lookup, at: null }] : [];
}

export function withLookup(record: RunRecord, { lookup, at, pinned }: FactOf<'wanted'>): RunRecord {
  const wanting = revised(record, { lookups: [...record.lookups, { at, finding: undefined, ...lookup }] });
  if (lookup.call === null || !pinned) return wanting;
  const call = expectIn(callAt(record, lookup.call), 'judging');
  return withCall(wanting, { ...call, trial: { ...call.trial, pinned } });
}

export function withFinding(record: RunRecord, finding: Finding): RunRecord {
  const lookups = record.lookups.map((lookup) => (lookup.finding ? lookup : { ...lookup, finding }));
  const kind = lookupOf(record).shadowed ? 'shadowed' : 'reported';
  return revised(finding.usage ? withUsage(record, finding.usage, kind) : record, { lookups });
}
