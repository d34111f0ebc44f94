// What became of a request for approval, as its run's history tells it.

import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { type Json, same } from '../basics/json.js';
import { parseRequestId, requestOf } from '../core/calls/approval.js';
import { statusAtClose, statusOf } from '../core/calls/call.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import { UPDATE } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import type { Beginning } from '../history/beginning.js';
import { checkWorkflowId } from '../history/describe.js';
import { goBack } from '../history/executions.js';
import { eventsOf } from '../history/fetch.js';
import { timeOf, valueIn } from '../history/history.js';
import { locate } from '../history/locate.js';
import { readStory, type StoryItem, type StoryItemOf } from '../history/story.js';

export interface RequestAnswer {
  by: string;
  /** ISO 8601. */
  at: string;
  answer: 'approved' | 'denied';
  /** The arguments that an approver put in the place of the request's. */
  args?: Json;
  reason?: string;
}

export interface RequestState {
  /** As it stands, or as it last stood while it waited. */
  request: ApprovalRequest;
  /** A request is `withdrawn` if its run or exchange ended first. */
  state: 'waiting' | 'approved' | 'denied' | 'expired' | 'withdrawn';
  /** Oldest first. */
  answers: RequestAnswer[];
  /** What became of the call. An approved one can still be vetoed, or be asked about again in the request `next`. */
  call: { status: ReturnType<typeof statusOf>; veto?: { by: string; reason: string }; next?: string };
}

/** The request with this id, if it waits in this record. */
function waitingIn(record: RunRecord, run: string, id: string) {
  for (const call of record.calls) {
    const request = call.phase === 'waiting' && requestOf(run, record, call);
    if (request && request.id === id) return { request, position: call.position };
  }
  return undefined;
}

/** Takes in a fact about the request's call. */
function takeFact(found: RequestState, { fact, before, record, at }: StoryItemOf<'fact'>): void {
  const [veto] = record.vetoes.slice(before.vetoes.length);
  if (veto) found.call.veto = { by: veto.by, reason: veto.reason };
  if (found.state !== 'waiting' || (fact.type !== 'endorsed' && fact.type !== 'answered')) return;
  const time = new Date(fact.at ?? at).toISOString();
  if (fact.type === 'endorsed') return void found.answers.push({ by: fact.by, at: time, answer: 'approved' });
  const { answer } = fact;
  found.state = answer.outcome;
  if (answer.outcome === 'expired') return;
  found.answers.push({
    ...{ by: answer.by, at: time, answer: answer.outcome },
    ...('args' in answer && { args: answer.args }),
    ...('reason' in answer && answer.reason && { reason: answer.reason }),
  });
}

function take(found: RequestState, position: number, item: StoryItem): void {
  if (item.kind === 'fact' && 'call' in item.fact && item.fact.call === position) takeFact(found, item);
  const call = callAt(item.record, position);
  const isClosed = item.kind === 'closed';
  const waiting = call.phase === 'waiting' && !isClosed && requestOf(found.request.run, item.record, call);
  found.call.status = isClosed ? statusAtClose(call) : statusOf(call);
  if (waiting && waiting.id === found.request.id) found.request = waiting;
  else if (found.state === 'waiting') found.state = 'withdrawn';
  else if (waiting) found.call.next ??= waiting.id;
}

/** A run that is busy accepts an answer at once, and stores the fact only with its next decision. */
async function withAccepted(client: Client, runId: string | undefined, found: RequestState): Promise<RequestState> {
  const { request, answers } = found;
  for await (const event of eventsOf(client, request.run, { runId })) {
    const { name, args: sent } = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input ?? {};
    if (name !== UPDATE.approve && name !== UPDATE.deny) continue;
    const given = valueIn<{ id: string; by: string; args?: Json; reason?: string }>(sent?.payloads?.[0]);
    if (!given || parseRequestId(given.id).id !== request.id) continue;
    const { args = request.args, reason } = given;
    const about = { by: given.by.trim(), at: new Date(timeOf(event)).toISOString() };
    const { approvedBy = [], count = 1 } = found.request;
    if (name === UPDATE.deny) {
      answers.push({ ...about, answer: 'denied', ...(reason && { reason }) });
      return { ...found, state: 'denied', call: { status: 'pending' } };
    }
    const isEdit = !same(args, request.args);
    if (!isEdit && approvedBy.includes(about.by)) continue;
    answers.push({ ...about, answer: 'approved', ...(isEdit && { args }) });
    if (isEdit || approvedBy.length + 1 >= count) return { ...found, state: 'approved', call: { status: 'pending' } };
    found.request = { ...request, approvedBy: [...approvedBy, about.by] };
  }
  return found;
}

/** Reads no execution from before the one that made the request. */
export async function stateOfRequest(client: Client, given: string): Promise<RequestState> {
  checkWorkflowId(given);
  const { run, id } = parseRequestId(given);
  const digits = id.slice(run.length + 1);
  const isBefore = ({ handover }: Beginning) => {
    const { questions = 0, settings } = handover?.record ?? {};
    return questions < Number(digits.slice(settings?.runKey ? String(settings.startedAt).length : 0));
  };
  const { runId } = await goBack(client, run, await locate(client, run, 'begun'), isBefore);
  let found: RequestState | undefined;
  let [position, latest] = [-1, runId];
  for await (const { items, runId: read } of readStory(client, run, { runId })) {
    latest = read ?? latest;
    for (const item of items) {
      const mayOpen = item.kind === 'began' || (item.kind === 'fact' && item.fact.type === 'asked');
      const opened = !found && mayOpen && waitingIn(item.record, run, id);
      if (opened) {
        found = { request: opened.request, state: 'waiting', answers: [], call: { status: 'waiting' } };
        position = opened.position;
      }
      if (!found) continue;
      take(found, position, item);
      if (callAt(item.record, position).phase === 'over') return found;
    }
  }
  if (found) return found.state === 'waiting' ? withAccepted(client, latest, found) : found;
  throw new UsageError(`There is no request ${id}, or it is past its retention.`, { code: 'not_found' });
}

/** Says who decided what and when, for somebody whose answer came too late. */
export function describeDecision({ request, state, answers, call }: RequestState): string {
  const said = answers.map(({ by, at, answer, args, reason }) => {
    const detail = args === undefined ? reason && ` (${reason})` : ' with other arguments';
    return `${answer} by ${by} at ${at}${detail ?? ''}`;
  });
  if (state === 'expired') said.push(`left to expire at ${request.deadline}`);
  if (state === 'withdrawn') said.push('withdrawn');
  const vetoed =
    state === 'approved' && call.veto && ` The call was then vetoed by ${call.veto.by}: ${call.veto.reason}`;
  const next = call.next && ` A further request about the call is ${call.next}.`;
  return `Request ${request.id} no longer waits: it was ${said.join(', and then ')}.${next ?? ''}${vetoed || ''}`;
}
