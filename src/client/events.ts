// What a run's history means to somebody who watches it.
import type { CallStatus, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { requestOf } from '../core/approval.js';
import { fold } from '../core/record/fold.js';
import { type CallRecord, callAt, latestCalls, type RunRecord, toldOf } from '../core/record/record.js';
import { type ChatResult, exchangeOutcome, progressOf, RunError, type RunResult, resultOf } from '../core/result.js';
import type { Entry, Fact } from '../format/facts.js';
import type { Attachment } from '../format/messages.js';
import type { ApprovalRequest } from '../format/terms.js';
import type { TimelineItem } from '../history/timeline.js';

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
  /** The run has taken up the nth user message. Its text follows in `said`, unless a hook vetoes it. */
  | { type: 'message'; exchange: number; messageId: string | null }
  /** A text has passed its hooks, and this is how they left it. A recalled one is from the chat's `history`. */
  | { type: 'said'; role: 'user' | 'assistant'; text: string; attachments: readonly Attachment[]; recalled: boolean }
  /** The model is being asked. Deltas of this turn come only if `preview` is true. */
  | { type: 'turn_started'; exchange: number; turn: number; preview: boolean }
  /** The `reply` hooks have judged a turn. If they accepted its text, `said` follows. */
  | { type: 'reviewed'; turn: number; accepted: boolean }
  /** The model has asked for a call, with `args` null if its reply was not accepted. A `call` event with this id ends it. */
  | ({ type: 'call_started'; id: string; tool: string; args: Json } & Masked)
  /** The run waits for a message. After an approval that came late, this comes again with the same number. */
  | { type: 'exchange'; exchange: number; outcome: ChatResult | RunError };

const DETAILS = new Set(['message', 'said', 'turn_started', 'reviewed', 'call_started', 'exchange']);

export const isRunEvent = (event: RunEvent | DetailEvent): event is RunEvent => !DETAILS.has(event.type);

/** The events in one item of a timeline, given the run's record before and after it. */
export function eventsIn(
  id: string,
  item: TimelineItem,
  before: RunRecord,
  after: RunRecord,
): (RunEvent | DetailEvent)[] {
  if (item.kind === 'entry')
    return [...eventsOfFacts(before, item.entry.facts), ...eventsOfStep(id, after, item.entry)];
  if (item.kind === 'result' && item.fact.type === 'replied') {
    const by = after.delegation && { subagent: callAt(after, after.delegation.call).tool };
    return [{ type: 'turn', turn: after.turn, tools: latestCalls(after).map((call) => call.tool), ...by }];
  }
  if (item.kind === 'stalled') return [{ type: 'stalled', cause: item.cause }];
  if (item.kind !== 'closed') return [];
  return [{ type: 'end', exchange: after.exchange.number, outcome: outcomeOf(id, after, item) }];
}

const argsOf = ({ args, masked }: CallRecord) => ({ args, ...(masked !== undefined && { masked }) });

function* eventsOfFacts(first: RunRecord, facts: readonly Fact[]): Generator<RunEvent | DetailEvent> {
  let record = first;
  for (const fact of facts) {
    const before = record;
    record = fold(record, fact);
    if (fact.type === 'said') yield { type: 'message', exchange: record.exchange.number, messageId: fact.id ?? null };
    if (fact.type === 'reviewed') yield { type: 'reviewed', turn: record.turn, accepted: fact.accepted };
    for (const veto of record.vetoes.slice(before.vetoes.length)) yield { type: 'veto', ...veto };

    const recalled = fact.type === 'recalled' || (fact.type === 'screened' && fact.recalled === true);
    const heard = fact.type === 'said' ? fact : fact.type === 'screened' ? before.unscreened[0] : undefined;
    for (const { role, text } of record.conversation.slice(before.conversation.length)) {
      yield { type: 'said', role, text, attachments: heard?.attachments ?? [], recalled };
    }
    for (const call of fact.type === 'reviewed' ? latestCalls(record) : []) {
      const written = 'accepted' in fact && fact.accepted ? argsOf(call) : { args: null };
      if (call.kind !== 'answer') yield { type: 'call_started', id: call.publicId, tool: call.tool, ...written };
    }
    const call =
      fact.type === 'refused' || fact.type === 'settled' || fact.type === 'handedBack'
        ? callAt(record, fact.call)
        : undefined;
    // A refused retry leaves its call `unknown`, and that call is settled later.
    if (!call || call.kind === 'answer' || call.toolMessage === undefined) continue;
    const { publicId: id, tool } = call;
    yield { type: 'call', id, tool, ...argsOf(call), status: call.status as CallStatus, result: toldOf(call) ?? '' };
  }
}

function eventsOfStep(id: string, record: RunRecord, { next }: Entry): (RunEvent | DetailEvent)[] {
  const exchange = record.exchange.number;
  if (next.step === 'model')
    return [{ type: 'turn_started', exchange, turn: record.turn + 1, preview: !!next.preview }];
  if (next.step === 'ask') {
    const call = callAt(record, next.call);
    return [{ type: 'approval', call: call.publicId, request: requestOf(id, record, call, next.question) }];
  }
  if (next.step !== 'idle') return [];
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
  return record.halt ? [over] : [answer, over];
}

function outcomeOf(id: string, record: RunRecord, { status, reason }: Extract<TimelineItem, { kind: 'closed' }>) {
  const { ending } = record;
  if (status === 'completed' && ending && ending.ended !== 'failed' && ending.ended !== 'cancelled') {
    return resultOf(id, record, ending.ended);
  }
  const progress = progressOf(id, record);
  if (status === 'completed') return new RunError(`${id} is not a loop-veto run.`, 'failed', null, progress);
  if (status === 'failed' && ending?.ended === 'failed')
    return new RunError(ending.reason, status, ending.error, progress);
  return new RunError(`The run ended ${status}${reason ? `: ${reason}` : '.'}`, status, null, progress);
}
