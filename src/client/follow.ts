import type { Client } from '@temporalio/client';
import type { CallStatus, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { type ApprovalRequest, requestOf } from '../core/approval.js';
import { fold } from '../core/record/fold.js';
import { BLANK, callAt, latestCalls, type RunRecord, toldOf } from '../core/record/record.js';
import { progressOf, RunError, type RunResult, resultOf } from '../core/result.js';
import type { Entry } from '../format/facts.js';
import { foldMoment, type Moment, MomentReader } from '../history/timeline.js';
import { comingEvents } from './events.js';

/** Something that has just happened in a run. */
export type RunEvent =
  /** The model replied, asking for these tools. */
  | { type: 'turn'; turn: number; tools: string[] }
  | ({ type: 'veto' } & VetoRecord)
  /** A call is over. `result` is what the model reads. */
  | { type: 'call'; tool: string; args: Json; status: CallStatus; result: string }
  | { type: 'approval'; request: ApprovalRequest }
  /** The model answered the nth user message, and the run waits for another. */
  | { type: 'answer'; exchange: number; result: RunResult }
  /** A workflow task failed. Temporal tries it again. */
  | { type: 'stalled'; cause: string }
  /** The last event. `exchange` is the number of user messages that the run read. */
  | { type: 'end'; exchange: number; outcome: RunResult | RunError };

/** A run's events from its start, as they happen, read from history. */
export async function* follow(client: Client, id: string, signal?: AbortSignal): AsyncGenerator<RunEvent> {
  const reader = new MomentReader();
  let record = BLANK;
  for await (const event of comingEvents(client, id, signal)) {
    const moment = reader.read(event);
    if (!moment) continue;
    if (moment.kind === 'entry') yield* eventsIn(id, record, moment.entry);
    record = foldMoment(record, moment);
    if (moment.kind === 'result' && moment.fact.type === 'replied') {
      yield { type: 'turn', turn: record.turn, tools: latestCalls(record).map((call) => call.tool) };
    }
    if (moment.kind === 'stalled') yield { type: 'stalled', cause: moment.cause };
    if (moment.kind === 'closed') {
      yield { type: 'end', exchange: record.exchange.number, outcome: outcomeOf(id, record, moment) };
      return;
    }
  }
}

function* eventsIn(id: string, before: RunRecord, { facts, next }: Entry): Generator<RunEvent> {
  let record = before;
  for (const fact of facts) {
    const known = record.vetoes.length;
    record = fold(record, fact);
    for (const veto of record.vetoes.slice(known)) yield { type: 'veto', ...veto };
    if (fact.type !== 'refused' && fact.type !== 'settled') continue;
    const call = callAt(record, fact.call);
    yield {
      type: 'call',
      tool: call.tool,
      args: call.args,
      status: call.status as CallStatus,
      result: toldOf(call) ?? '',
    };
  }
  if (next.step === 'ask') yield { type: 'approval', request: requestOf(id, callAt(record, next.call), next.question) };
  if (next.step === 'idle') {
    yield { type: 'answer', exchange: record.exchange.number, result: resultOf(id, record, 'no_tool_calls') };
  }
}

function outcomeOf(id: string, record: RunRecord, { status, reason }: Extract<Moment, { kind: 'closed' }>) {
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
