// The order in which the calls of a reply are dealt with. They run one after another, but a call that waits for a
// person does not keep the later ones from asking too, and one that has been answered goes at once.
import type { Fact, Step } from '../../format/facts.js';
import { callsInHand, type RunRecord } from '../record/record.js';
import { type CallIn, type CallRecord, isIn } from './call.js';

const isWaiting = (call: CallRecord) => isIn(call, 'waiting', 'promised');

/** Whether the call would run before a request that the model made earlier, and so may only ask. */
export const isOutOfTurn = (record: RunRecord, call: CallIn<'judging'>): boolean =>
  call.trial.approvals.length === 0 &&
  call.clearings + call.lockings === 0 &&
  callsInHand(record).some(({ phase, position }) => phase === 'waiting' && position < call.position);

/** The calls in hand with which something can be done now, the next one first. */
export function inLine(record: RunRecord): CallRecord[] {
  const calls = callsInHand(record);
  // A typed answer is judged last, when it is known how the calls beside it went.
  const isLast = (call: CallRecord) => Number(call.kind === 'answer');
  if (!calls.some((call) => isWaiting(call) || ('trial' in call && call.trial.approvals.length > 0)))
    return calls.sort((a, b) => isLast(a) - isLast(b));

  // A sub-agent cannot begin while its main agent waits, and the calls after it wait for its result.
  const task = calls.find(({ kind }) => kind === 'delegation')?.position ?? Infinity;
  const isFree = !calls.some(isWaiting);
  const canGo = (call: CallRecord) => {
    if (call.phase !== 'judging') return !isWaiting(call);
    if (call.kind !== 'tool' || call.position > task) return isFree;
    return call.trial.stage !== 'postponed' || !isOutOfTurn(record, call);
  };
  const rank = (call: CallRecord) => {
    if (call.phase !== 'judging' || call.locks.claims.length > 0) return 0;
    if (record.lookups.some((lookup) => lookup.call === call.position && lookup.at !== null)) return 0;
    return call.trial.approvals.length > 0 ? 1 : 2 + isLast(call);
  };
  return calls.filter(canGo).sort((a, b) => rank(a) - rank(b));
}

/** Of what the hooks make of a call out of its turn, only a request or a look-up stands. */
export const onlyAsking = ({ position }: CallRecord, facts: Fact[]): Fact[] =>
  facts.every(({ type }) => type === 'asked' || type === 'wanted') ? facts : [{ type: 'postponed', call: position }];

/** The wait for the calls in hand, if there are any. */
export function waitForCalls(record: RunRecord): Step<'ask' | 'awaitOutcome'> | undefined {
  const calls = callsInHand(record);
  const asking = calls.find((call) => call.phase === 'waiting');
  if (asking)
    return { step: 'ask', call: asking.position, question: asking.question, ...(record.task && { yields: true }) };
  const promised = calls.find(isWaiting);
  return promised && { step: 'awaitOutcome', call: promised.position };
}
