import { requestOf } from '../core/calls/approval.js';
import type { CallRecord } from '../core/calls/call.js';
import { expectIn, isSettled } from '../core/calls/call.js';
import { callAt, callsInHand, type RunRecord } from '../core/record/record.js';
import { exchangeOutcome, progressOf, RunError, resultOf } from '../core/result.js';
import { answerOf } from '../core/scopes/scope.js';
import type { Step } from '../format/facts.js';
import { isFact, isStep } from '../format/facts.js';
import type { Attachment } from '../format/messages.js';
import type { StoryItem, StoryItemOf } from '../history/story.js';
import type { DetailEvent, RunEvent } from './run-event.js';

type AnyEvent = RunEvent | DetailEvent;

/** The events in one item of a run's story. */
export function eventsIn(id: string, item: StoryItem): AnyEvent[] {
  const { record } = item;
  switch (item.kind) {
    case 'fact': {
      const vetoes = record.vetoes
        .slice(item.before.vetoes.length)
        .map((veto): AnyEvent => ({ type: 'veto', ...veto }));
      return eventsOfFact(id, item, vetoes);
    }
    case 'step':
      return eventsOfStep(id, record, item.step);
    case 'stalled':
      return [{ type: 'stalled', cause: item.cause }];
    case 'closed':
      return [{ type: 'end', exchange: record.exchange.number, outcome: outcomeOf(id, item) }];
    case 'began':
    case 'failure':
    case 'unpaused':
    case 'rolled':
      return [];
  }
}

const argsOf = ({ args, masked }: CallRecord) => ({ args, ...(masked !== undefined && { masked }) });

const UNSEEN_FACTS = [
  ...([
    'started',
    'continued',
    'interrupted',
    'closing',
    'overflowed',
    'rejected',
    'diagnosed',
    'abridged',
    'compacted',
    'abandoned',
    'metered',
    'spent',
  ] as const),
  ...([
    'wanted',
    'found',
    'postponed',
    'completed',
    'overdue',
    'deferred',
    'delegated',
    'cleared',
    'lapsed',
    'resumed',
  ] as const),
  ...(['locking', 'locked', 'unlocked', 'reserved', 'released', 'confirmed'] as const),
  ...(['returned', 'threw', 'reconciled', 'reported', 'resolved'] as const),
];

function eventsOfFact(id: string, { fact, before, record }: StoryItemOf<'fact'>, vetoes: AnyEvent[]): AnyEvent[] {
  if (isFact(fact, UNSEEN_FACTS)) return vetoes;
  const said = (recalled = false, attachments: readonly Attachment[] = []) =>
    record.conversation
      .slice(before.conversation.length)
      .map(({ role, text }): AnyEvent => ({ type: 'said', role, text, attachments, recalled }));
  switch (fact.type) {
    case 'recalled':
      return said(true);
    case 'said':
      return [
        {
          type: 'message',
          exchange: record.exchange.number,
          messageId: fact.id ?? null,
          ...(fact.again && { again: true }),
        },
        ...said(false, fact.attachments),
      ];
    case 'retried':
      return [{ type: 'message', exchange: record.exchange.number, messageId: fact.id, again: true }];
    case 'screened':
      return [...vetoes, ...said(fact.recalled, before.unscreened[0]?.attachments)];
    case 'called':
      return [...said(), { type: 'turn', turn: record.turn, tools: [fact.tool] }];
    case 'replied': {
      const by = record.task && { subagent: callAt(record, record.task.call).tool };
      return [{ type: 'turn', turn: record.turn, tools: callsInHand(record).map((call) => call.tool), ...by }];
    }
    case 'reviewed': {
      const started = callsInHand(record)
        .filter(({ kind }) => kind !== 'answer')
        .map(
          (call): AnyEvent => ({
            type: 'call_started',
            id: call.publicId,
            tool: call.tool,
            ...(fact.accepted ? argsOf(call) : { args: null }),
          }),
        );
      return [{ type: 'reviewed', turn: record.turn, accepted: fact.accepted }, ...vetoes, ...said(), ...started];
    }
    case 'asked': {
      const call = expectIn(callAt(record, fact.call), 'waiting');
      return [{ type: 'approval', call: call.publicId, request: requestOf(id, record, call) }];
    }
    case 'endorsed':
    case 'answered': {
      const call = expectIn(callAt(before, fact.call), 'waiting');
      const answer = fact.type === 'answered' ? fact.answer : ({ outcome: 'endorsed', by: fact.by } as const);
      const about = { call: call.publicId, request: requestOf(id, before, call).id, outcome: answer.outcome };
      return [{ type: 'answer_taken', ...about, ...('by' in answer && { by: answer.by }) }];
    }
    case 'promised':
      return [
        {
          type: 'call_promised',
          id: callAt(record, fact.call).publicId,
          deadline: new Date(fact.deadline).toISOString(),
        },
      ];
    case 'overheard':
    case 'concluded':
      return said();
    case 'refused':
    case 'settled':
    case 'handedBack': {
      const call = callAt(record, fact.call);
      // A refused retry leaves its call lost, and that call is settled later.
      if (call.kind === 'answer' || !isSettled(call)) return vetoes;
      const status = call.phase === 'over' ? call.status : 'unknown';
      return [
        ...vetoes,
        { type: 'call', id: call.publicId, tool: call.tool, ...argsOf(call), status, result: call.told },
      ];
    }
  }
}

const UNSEEN_STEPS = [
  ...(['compact', 'diagnose', 'lookup', 'spend', 'rollover', 'yield', 'end', 'ask', 'awaitOutcome'] as const),
  ...(['lock', 'reserve', 'dispatch', 'awaitResume', 'report', 'release', 'confirm', 'unlock'] as const),
];

function eventsOfStep(id: string, record: RunRecord, next: Step): AnyEvent[] {
  if (isStep(next, UNSEEN_STEPS)) return [];
  switch (next.step) {
    case 'model':
      return [
        { type: 'turn_started', exchange: record.exchange.number, turn: record.turn + 1, preview: !!next.preview },
      ];
    case 'idle':
      return next.still || record.settings.gate ? [] : eventsOfExchange(id, record);
  }
}

function eventsOfExchange(id: string, record: RunRecord): AnyEvent[] {
  const exchange = record.exchange.number;
  // A result lists all that the run has done, so it is made only for a reader who looks at it.
  const over: DetailEvent = {
    type: 'exchange',
    exchange,
    get outcome() {
      return exchangeOutcome(id, record);
    },
  };
  const answer: RunEvent = {
    type: 'answer',
    exchange,
    get result() {
      return resultOf(id, record, 'no_tool_calls');
    },
  };
  return answerOf(record.exchange) ? [answer, over] : [over];
}

function outcomeOf(id: string, { record, status, reason }: StoryItemOf<'closed'>) {
  const ending = record.run.outcome;
  if (status === 'completed' && ending && ending.ended !== 'failed' && ending.ended !== 'cancelled') {
    return resultOf(id, record, ending.ended);
  }
  const progress = progressOf(id, record);
  if (status === 'completed') return new RunError(`${id} is not a loop-veto run.`, 'failed', null, progress);
  if (status === 'failed' && ending?.ended === 'failed')
    return new RunError(ending.reason, status, ending.error, progress);
  return new RunError(`The run ended ${status}${reason ? `: ${reason}` : '.'}`, status, null, progress);
}
