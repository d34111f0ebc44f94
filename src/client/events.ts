// What a run's history means to somebody who watches it.

import type { CallStatus, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { requestOf } from '../core/calls/approval.js';
import type { CallRecord } from '../core/calls/call.js';
import { expectIn, isSettled } from '../core/calls/call.js';
import { callAt, callsInHand, type RunRecord } from '../core/record/record.js';
import { type ChatResult, exchangeOutcome, progressOf, RunError, type RunResult, resultOf } from '../core/result.js';
import { answerOf } from '../core/scopes/scope.js';
import type { ApprovalAnswer, Step } from '../format/facts.js';
import { isFact, isStep } from '../format/facts.js';
import type { Attachment } from '../format/messages.js';
import type { ApprovalRequest } from '../format/terms.js';
import type { StoryItem, StoryItemOf } from '../history/story.js';

/** Set if `mask` hooks change a call's `args`: the form to show a user. */
type Masked = { masked?: Json };

/** Something that has just happened in a run. */
export type RunEvent =
  /** The model replied, asking for these tools. `subagent` names the sub-agent whose turn it was, if any. */
  | { type: 'turn'; turn: number; tools: string[]; subagent?: string }
  | ({ type: 'veto' } & VetoRecord)
  /** A call is over. `id` is the call's own within its run, and `result` is what the model reads. */
  | ({ type: 'call'; id: string; tool: string; args: Json; status: CallStatus; result: string } & Masked)
  /** `call` is the id of the call that waits. */
  | { type: 'approval'; call: string; request: ApprovalRequest }
  /** The model answered the nth user message, and the run waits for another. */
  | { type: 'answer'; exchange: number; result: RunResult }
  /** A workflow task failed and Temporal tries it again, or an operator has paused the workflow. */
  | { type: 'stalled'; cause: string }
  /** The last event. `exchange` is the number of user messages that the run read. */
  | { type: 'end'; exchange: number; outcome: RunResult | RunError };

/** The events that `follow` gives only with `detailed`. Together with the others they are enough to draw a chat. */
export type DetailEvent =
  /** The run has taken up the nth user message. Its text follows in `said`, unless a hook vetoes it or an earlier try had it. */
  | { type: 'message'; exchange: number; messageId: string | null; again?: true }
  /** A text has passed its hooks, and this is how they left it. A recalled one is from the chat's `history`. */
  | { type: 'said'; role: 'user' | 'assistant'; text: string; attachments: readonly Attachment[]; recalled: boolean }
  /** The model is being asked. Deltas of this turn come only if `preview` is true. */
  | { type: 'turn_started'; exchange: number; turn: number; preview: boolean }
  /** The `reply` hooks have judged a turn. If they accepted its text, `said` follows. */
  | { type: 'reviewed'; turn: number; accepted: boolean }
  /** The model has asked for a call, with `args` null if its reply was not accepted. A `call` event with this id ends it. */
  | ({ type: 'call_started'; id: string; tool: string; args: Json } & Masked)
  /** A request has got an answer. After `endorsed` it stays open, because more people must approve. */
  | {
      type: 'answer_taken';
      call: string;
      request: string;
      outcome: 'endorsed' | ApprovalAnswer['outcome'];
      by?: string;
    }
  /** A write has begun, and its outcome will come later: by `deadline`, in ISO 8601. */
  | { type: 'call_promised'; id: string; deadline: string }
  /** The run waits for a message. After an approval that came late, this comes again with the same number. */
  | { type: 'exchange'; exchange: number; outcome: ChatResult | RunError };

const DETAILS = new Set([
  'message',
  'said',
  'turn_started',
  'reviewed',
  'call_started',
  'answer_taken',
  'call_promised',
  'exchange',
]);

export const isRunEvent = (event: RunEvent | DetailEvent): event is RunEvent => !DETAILS.has(event.type);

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
