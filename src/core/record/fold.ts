import type { Entry, Fact, FactOf, Sender, Step } from '../../format/facts.js';
import { dispatched } from '../calls/advance.js';
import { asReply, beginsExchange } from '../gate.js';
import * as notices from '../notices.js';
import { beginScope, endScope, scopeOf } from '../scopes/scope.js';
import { Transcript } from '../transcript/transcript.js';
import { withAbridged } from './abridge.js';
import { withCallFact } from './fold-calls.js';
import { withFinding, withJudgement, withLookup } from './fold-judgements.js';
import { admit, hear, withReply, withReview, withSummary } from './fold-messages.js';
import { withDiagnosis, withOmitted, withRefusal } from './fold-refusals.js';
import type { RunRecord } from './record.js';
import { callAt, revised, updatesOf, withCall, withTranscript } from './record.js';
import { withBooking, withUsage } from './usage.js';

/** The record after one more fact. Runs no agent code, so the past reads the same under every deploy. */
export function fold(past: RunRecord, fact: Fact): RunRecord {
  const record = withJudgement(past, fact);
  if ('call' in fact) return withCallFact(record, fact);
  switch (fact.type) {
    case 'started':
      return revised(record, { settings: fact.settings, transcript: Transcript.begin(fact.settings.instructions) });
    case 'continued': {
      const number = record.execution.number + 1;
      return revised(record, { execution: { number, turnsBefore: record.turn, updatesBefore: updatesOf(record) } });
    }
    case 'recalled':
      return admit(revised(record, { unscreened: fact.messages.map((message) => ({ ...message, recalled: true })) }));
    case 'said': {
      const begun = withNewExchange(withSender(record, fact));
      const message = { role: 'user', text: fact.text, attachments: fact.attachments } as const;
      return fact.unscreened ? revised(begun, { unscreened: [...record.unscreened, message] }) : hear(begun, message);
    }
    case 'called': {
      const sent = withSender(record, fact);
      const open = beginsExchange(fact)
        ? withNewExchange(sent)
        : revised(sent, { exchange: { ...sent.exchange, outcome: null } });
      return withReply((fact.said ?? []).reduce(hear, open), asReply(fact));
    }
    case 'overheard':
      return fact.said.reduce(hear, beginsExchange(fact) ? withNewExchange(record) : record);
    case 'retried':
      // A reply that a budget stopped is the last message, and some providers would go on writing it.
      return withTranscript(withNewExchange(record), (each) =>
        each.messages.at(-1)?.role === 'assistant' ? each.notify(notices.TRY_AGAIN) : each,
      );
    case 'screened': {
      const [message, ...unscreened] = record.unscreened;
      const screened = revised(record, { unscreened });
      return admit(
        message && fact.accepted ? hear(screened, { ...message, text: fact.text ?? message.text }) : screened,
      );
    }
    case 'replied':
      return withReply(withUsage(revised(record, { refusal: null }), fact.usage), fact);
    case 'reviewed':
      return withReview(fact.omissions ? withOmitted(record, fact.omissions) : record, fact);
    case 'overflowed':
    case 'rejected':
      return withRefusal(record, fact);
    case 'diagnosed':
      return withDiagnosis(record, fact);
    case 'compacted': {
      const refusal = record.refusal && ({ ...record.refusal, needs: 'nothing' } as const);
      return withSummary(withUsage(revised(record, { refusal }), fact.usage), fact);
    }
    case 'abridged':
      return withAbridged(record, fact.fieldBytes);
    case 'interrupted': {
      const exchange = endScope(record.exchange, { ended: 'interrupted', reason: 'the exchange was interrupted' });
      return revised(record, { interrupts: fact.number, exchange, refusal: null });
    }
    case 'closing':
      return withEnding(revised(record, { refusal: null }), fact);
    case 'wanted':
      return withLookup(record, fact);
    case 'found':
      return withFinding(record, fact.finding);
    case 'abandoned':
      return withUsage(record, fact.usage, 'estimated');
    case 'metered':
      return withBooking(record, fact);
    case 'spent':
      return revised(record, { metering: { ...record.metering, receipts: fact.receipts } });
  }
}

export function foldStep(past: RunRecord, next: Step): RunRecord {
  const stale = past.metering.fresh && next.step !== 'spend' && next.step !== 'yield';
  const record = stale ? revised(past, { metering: { ...past.metering, fresh: false } }) : past;
  if (next.step !== 'dispatch') return record;
  return next.calls.reduce((last, call) => withCall(last, dispatched(callAt(last, call))), record);
}

export const foldEntry = (record: RunRecord, { facts, next }: Entry): RunRecord =>
  foldStep(facts.reduce(fold, record), next);

const withNewExchange = (record: RunRecord): RunRecord =>
  revised(record, { exchange: { number: record.exchange.number + 1, ...beginScope(record) }, refusal: null });

function withSender(record: RunRecord, { user, context }: Sender): RunRecord {
  if (user === undefined && context === undefined) return record;
  return revised(record, {
    settings: { ...record.settings, ...(user && { user }), ...(context !== undefined && { context }) },
  });
}

function withEnding(record: RunRecord, fact: FactOf<'closing'>): RunRecord {
  const [scope, { ending }] = [scopeOf(fact), fact];
  if (scope === 'run') return revised(record, { run: endScope(record.run, ending) });
  if (scope === 'task') return revised(record, { task: record.task && endScope(record.task, ending) });
  const ended = revised(record, { exchange: endScope(record.exchange, ending) });
  const at = record.transcript.sections.at(-1)?.message ?? 0;
  const losesFiles = fact.older && ending.ended === 'failed' && 'attachments' in (record.transcript.messages[at] ?? {});
  return losesFiles ? withOmitted(ended, [{ at, part: 'files' }]) : ended;
}
