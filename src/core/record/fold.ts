import type { Ending, Entry, Fact, FactOf, Step } from '../../format/facts.js';
import { NO_USAGE } from '../../format/messages.js';
import { type CallFact, changeOf } from './fold-call.js';
import { admit, hear, say, withCall, withoutLastAttachments, withReply, withReview } from './fold-messages.js';
import { withDelegation, withoutDelegation, withSummary } from './fold-transcripts.js';
import { type CallRecord, callAt, type Halt, type LookupRecord, type RunRecord, updatesOf } from './record.js';
import { withUsage } from './usage.js';

const INTERRUPTED: Halt = { ended: 'interrupted', reason: 'the exchange was interrupted' };
const WAITING: Halt = { ended: 'waiting', reason: 'a call is waiting for approval' };

/** The record after one more fact. Runs no agent code, so the past reads the same under every deploy. */
export function fold(record: RunRecord, fact: Fact): RunRecord {
  switch (fact.type) {
    case 'started':
      return { ...say(record, { role: 'system', content: fact.settings.instructions }), settings: fact.settings };
    case 'recalled':
      return admit({ ...record, unscreened: fact.messages.map((message) => ({ ...message, recalled: true })) });
    case 'said': {
      const begun = withExchange(record, record.exchange.number + 1);
      const message = { role: 'user', text: fact.text, attachments: fact.attachments } as const;
      return fact.unscreened ? { ...begun, unscreened: [...record.unscreened, message] } : hear(begun, message);
    }
    case 'screened': {
      const [message, ...unscreened] = record.unscreened;
      const screened = { ...withJudgement(record, null, fact), unscreened };
      return admit(
        message && fact.accepted ? hear(screened, { ...message, text: fact.text ?? message.text }) : screened,
      );
    }
    case 'interrupted': {
      const halt = record.halt ?? (record.output === null ? INTERRUPTED : null);
      return { ...record, interrupts: fact.number, halt };
    }
    case 'deferred':
      return { ...withCallFact(record, fact), deferred: fact.call, halt: WAITING };
    case 'answered':
      return withCallFact(record.deferred === fact.call ? withLateCall(record, fact.call) : record, fact);
    case 'refused':
      return record.deferred === fact.call ? withdraw(record, fact) : withCallFact(record, fact);
    case 'replied':
      return withReply(withUsage(record, fact.usage), fact);
    case 'reviewed':
      return withReview(withJudgement(record, null, fact), fact);
    case 'wanted': {
      const { call } = fact.lookup;
      const wanting = { ...record, lookups: [...record.lookups, { ...fact.lookup, at: fact.at }] };
      return call === null || !fact.pinned
        ? wanting
        : withCall(wanting, { ...callAt(record, call), pinned: fact.pinned });
    }
    case 'found': {
      const { finding } = fact;
      const lookups = record.lookups.map((lookup) => (lookup.finding ? lookup : { ...lookup, finding }));
      const kind = record.lookups.find((lookup) => !lookup.finding)?.shadowed ? 'shadowed' : 'reported';
      return { ...(finding.usage ? withUsage(record, finding.usage, kind) : record), lookups };
    }
    case 'metered': {
      const number = record.metering.number + 1;
      const { claims, stage } = fact;
      const held = stage === 'hold' ? { number, claims } : stage ? undefined : record.metering.held;
      // The step that follows a correction needs to know which booking it replaces.
      const replaces = stage === 'correct' ? record.metering.held?.number : undefined;
      const booking = { unbooked: NO_USAGE, number, claims, stage, held, replaces, receipts: [], fresh: true };
      return { ...withJudgement(record, null, fact), metering: { ...record.metering, ...booking } };
    }
    case 'abandoned':
      return withUsage(record, fact.usage, 'estimated');
    case 'spent':
      return { ...record, metering: { ...record.metering, receipts: fact.receipts } };
    case 'overflowed':
      return { ...record, overflow: 'due' };
    case 'compacted':
      return withSummary(withUsage(record, fact.usage), fact);
    case 'continued': {
      const number = record.execution.number + 1;
      return { ...record, execution: { number, turnsBefore: record.turn, updatesBefore: updatesOf(record) } };
    }
    case 'delegated':
      return withDelegation(record, fact);
    case 'handedBack':
      return withoutDelegation(record, fact);
    case 'closing':
      if (fact.delegation)
        return { ...record, delegation: record.delegation && { ...record.delegation, halt: fact.ending } };
      if (fact.exchange) return withHalt(record, fact.ending);
      // The first reason to end stands, unless the run then breaks.
      return record.ending && fact.ending.ended !== 'failed' ? record : { ...record, ending: fact.ending };
    case 'concluded': {
      const output = JSON.stringify(fact.object);
      const conversation = [...record.conversation, { role: 'assistant', text: output } as const];
      return withCallFact({ ...record, conversation, output, object: fact.object }, fact);
    }
    default:
      return withCallFact(record, fact);
  }
}

function withCallFact(record: RunRecord, fact: CallFact): RunRecord {
  const call = callAt(record, fact.call);
  const questions = fact.type === 'asked' ? fact.question.number : record.questions;
  return withCall(withJudgement({ ...record, questions }, call, fact), { ...call, ...changeOf(call, fact) });
}

function foldStep(past: RunRecord, next: Step): RunRecord {
  const stale = past.metering.fresh && next.step !== 'spend' && next.step !== 'pause';
  const record = stale ? { ...past, metering: { ...past.metering, fresh: false } } : past;
  if (next.step !== 'dispatch') return record;
  return next.calls.reduce((last, call) => withCall(last, { ...callAt(last, call), status: 'running' }), record);
}

export const foldEntry = (record: RunRecord, { facts, next }: Entry): RunRecord =>
  foldStep(facts.reduce(fold, record), next);

const withHalt = (record: RunRecord, ending: Ending): RunRecord => ({
  ...(ending.ended === 'failed' ? withoutLastAttachments(record) : record),
  halt: record.halt ?? ending,
});

/** Begins an exchange, or goes on with one that was over. Either way the turn cap starts afresh. */
const withExchange = (record: RunRecord, number: number): RunRecord => ({
  ...record,
  exchange: { number, afterTurn: record.turn, afterCalls: record.calls.length, afterVetoes: record.vetoes.length },
  output: null,
  halt: null,
});

/** Takes a deferred call in hand again, to be judged as the run stands now. */
function withLateCall(record: RunRecord, position: number): RunRecord {
  const call: CallRecord = { ...callAt(record, position), late: true, toolMessage: undefined };
  const calls = record.calls.with(position, call);
  return {
    ...withExchange(record, record.exchange.number),
    calls,
    inHand: [position, position + 1],
    deferred: null,
  };
}

/** Closes a deferred call that will never be answered. The exchange stays as it is. */
function withdraw(record: RunRecord, fact: FactOf<'refused'>): RunRecord {
  const { exchange, output, halt, inHand } = record;
  return { ...withCallFact(withLateCall(record, fact.call), fact), exchange, output, halt, inHand };
}

/** Keeps a fact's vetoes, and drops the look-ups that it makes stale. */
function withJudgement(record: RunRecord, call: CallRecord | null, fact: Fact): RunRecord {
  const tool = call?.tool ?? null;
  const hooks = 'hooks' in fact ? fact.hooks : [];
  const added = hooks.flatMap(({ when, by, veto }) => (veto === null ? [] : [{ tool, when, by, reason: veto }]));
  const vetoes = added.length === 0 ? record.vetoes : [...record.vetoes, ...added];
  const subject = call?.position ?? null;
  const lookups = record.lookups.flatMap((lookup) => (lookup.call === subject ? lookupAfter(fact, lookup) : lookup));
  return { ...record, vetoes, lookups };
}

function lookupAfter({ type }: Fact, lookup: LookupRecord): LookupRecord[] {
  if (['screened', 'reviewed', 'refused', 'settled', 'concluded'].includes(type)) return [];
  if (!['asked', 'locking', 'lapsed', 'returned', 'threw'].includes(type)) return [lookup];
  // The call will be judged again. A tool is then read afresh, but a model is asked only once.
  return lookup.request.kind === 'model' ? [{ ...lookup, at: null }] : [];
}
