// Answers and late outcomes reach a run at any time. They wait beside its record until the loop can take them in.
import type { Arrival, Fact } from '../../format/facts.js';
import * as notices from '../notices.js';
import { callsInHand, type RunRecord } from '../record/record.js';
import { isConversation } from '../scopes/scope.js';
import { endorsedBy } from './advance.js';
import { type CallIn, isIn } from './call.js';
import { isDeferred, openCalls } from './later.js';

/** Whether the record can take this in now. It cannot once it has, so nothing has to strike an arrival off. */
export function isDue({ calls }: RunRecord, arrival: Arrival): boolean {
  const call = calls[arrival.call];
  if (!call) return false;
  if (arrival.type === 'completed') return isIn(call, 'promised', 'lost', 'reported', 'unknown');
  if (arrival.type === 'overdue') return call.phase === 'promised';
  if (call.phase !== 'waiting' || call.question.number !== arrival.request) return false;
  return arrival.type === 'answered' || !call.question.approvedBy?.includes(arrival.by);
}

/** Those that are due, or may become so: an outcome can come before the tool's function has returned. */
export const stillWanted = (record: RunRecord, arrivals: readonly Arrival[]): Arrival[] =>
  arrivals.filter((each) => {
    const phase = record.calls[each.call]?.phase ?? 'over';
    return isDue(record, each) || (each.type === 'completed' && phase !== 'over');
  });

/** The calls that still need an answer, each with all its approvals so far. */
export function openRequests(record: RunRecord, arrivals: readonly Arrival[]): CallIn<'waiting'>[] {
  return openCalls(record, 'waiting').flatMap((call) => {
    const own = arrivals.filter((each) => each.call === call.position && isDue(record, each));
    if (own.some(({ type }) => type === 'answered')) return [];
    return own.reduce((last, each) => (each.type === 'endorsed' ? endorsedBy(last, each.by) : last), call);
  });
}

/** When the first wait for an answer or an outcome runs out, and what that means. */
export function nextExpiry(record: RunRecord): { at: number; arrival: Arrival } | undefined {
  const expiries = openCalls(record, 'waiting', 'promised').map((open): { at: number; arrival: Arrival } => {
    const call = open.position;
    if (open.phase === 'promised')
      return { at: open.deadline, arrival: { type: 'overdue', call, error: notices.OVERDUE } };
    const { deadline, number: request } = open.question;
    return { at: deadline, arrival: { type: 'answered', call, request, answer: { outcome: 'expired' } } };
  });
  return expiries.sort((a, b) => a.at - b.at)[0];
}

/** The first arrival for a call that the run has gone on without. A conversation takes it up between two exchanges. */
export const lateArrival = (record: RunRecord, arrivals: readonly Arrival[]): Arrival | undefined =>
  arrivals.find((each) => each.type !== 'endorsed' && isDeferred(record, each.call) && isDue(record, each));

/** What ends the wait of an idle run, or undefined if nothing does. An endorsement goes before the answer after it. */
export function newsWhileIdle(record: RunRecord, arrivals: readonly Arrival[]): Fact[] | undefined {
  const late = lateArrival(record, arrivals);
  const endorsed = arrivals.filter((each) => each.type === 'endorsed' && isDue(record, each));
  return late || endorsed.length > 0 ? [...endorsed, ...(late ? [late] : [])] : undefined;
}

/** The first arrival that need not wait for the end of an exchange. */
export function takeArrival(record: RunRecord, arrivals: readonly Arrival[]): Fact[] | undefined {
  if (arrivals.length === 0) return undefined;
  const inHand = callsInHand(record).map(({ position }) => position);
  const isFree = !record.task && !record.unreviewed && inHand.length === 0;
  const takesLate = isFree && (!!record.run.outcome || !isConversation(record));
  const arrival = arrivals.find(
    (each) => isDue(record, each) && (each.type === 'endorsed' || takesLate || inHand.includes(each.call)),
  );
  return arrival && [arrival];
}

/** Leaves the requests in hand open, and ends their exchange, so that the run can turn to something else. */
export const deferral = (record: RunRecord): Fact[] =>
  callsInHand(record)
    .filter(({ phase }) => phase === 'waiting')
    .map(({ position, tool }) => ({ type: 'deferred', call: position, answer: notices.waiting(tool) }));
