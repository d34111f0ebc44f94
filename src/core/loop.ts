import type { Agent } from '../api/define-agent.js';
import { type Claim, closing, type Entry, type Fact, type Step } from '../format/facts.js';
import { LIMITS, storedSize } from '../format/limits.js';
import type { Bench } from './judge/chain.js';
import { judgeCall, refuseClaim, toolOf } from './judge/judge-call.js';
import { judgeReply } from './judge/judge-reply.js';
import { judgeResult } from './judge/judge-result.js';
import * as answers from './notices.js';
import { fold } from './record/fold.js';
import { type CallRecord, latestCalls, type RunRecord } from './record/record.js';

/** What the record cannot know. */
export interface Situation {
  now: number;
  cancelled: boolean;
  history: { bytes: number; events: number };
}

/** Takes in the news, and makes every decision that can be made before something has to be done. */
export function decide(agent: Agent, past: RunRecord, news: readonly Fact[], situation: Situation): Entry {
  const { now } = situation;
  const facts = [...news];
  let record = facts.reduce(fold, past);
  let bytes = storedSize(facts);
  for (;;) {
    const move = nextMove({ agent, record, now }, situation);
    if (!Array.isArray(move)) return { at: now, facts, next: move };
    bytes += storedSize(move);
    if (bytes > LIMITS.entryBytes && facts.length > 0) return { at: now, facts, next: { step: 'pause' } };
    facts.push(...move);
    record = move.reduce(fold, record);
  }
}

/** The whole algorithm, most urgent first. A move is either decisions or a step. */
function nextMove(bench: Bench, { cancelled, history }: Situation): Fact[] | Step {
  const { record } = bench;
  const { settings, ending } = record;
  const calls = latestCalls(record);
  const open = calls.filter((call) => call.answer === undefined);

  // What has already happened is always seen through, even by a run that is ending.
  if (record.unreviewed) return judgeReply(bench, record.unreviewed);
  const finished = open.find(({ status }) => status === 'done' || status === 'failed' || status === 'unknown');
  if (finished) return judgeResult(bench, finished);
  const holding = calls.find((call) => unusedClaims(call).length > 0);
  if (holding) return { step: 'release', call: holding.position, claims: unusedClaims(holding) };

  if (ending) return open.length > 0 ? open.map(skip) : { step: 'end', ending };
  if (cancelled) return [closing({ ended: 'cancelled' })];
  if (record.output !== null) {
    return settings.idleMs ? { step: 'idle', ms: settings.idleMs } : [closing({ ended: 'no_tool_calls' })];
  }
  const room = LIMITS.historyBytes - history.bytes;
  const updates = record.questions + record.exchange.number;
  if (room <= 0 || history.events >= LIMITS.historyEvents || updates >= LIMITS.updates) {
    return [closing({ ended: 'history_full', reason: "the run was near the limits of Temporal's history" })];
  }

  const [first] = open;
  if (first?.status === 'cleared') return meetClaims(bench, first) ?? gather(bench, open, room);
  if (first?.status === 'waiting' && first.question) {
    return { step: 'ask', call: first.position, question: first.question };
  }
  if (first) return judgeCall(bench, first);

  if (record.turn - record.exchange.afterTurn < settings.maxTurns) return { step: 'model' };
  return [closing({ ended: 'turns_exhausted', reason: `no answer within ${settings.maxTurns} turns` })];
}

/** Reserves a call's claims one by one. Undefined once all are granted. */
function meetClaims(bench: Bench, call: CallRecord): Fact[] | Step | undefined {
  for (const [index, claim] of call.claims.entries()) {
    const receipt = call.receipts[index];
    if (!receipt) return { step: 'reserve', call: call.position, claim };
    if (receipt.outcome !== 'granted') return refuseClaim(bench, call, claim, receipt);
  }
  return undefined;
}

/** Dispatches what is cleared, after letting each neighbouring read join that needs nothing else first. */
function gather(bench: Bench, open: readonly CallRecord[], room: number): Fact[] | Step {
  const cleared = open.filter((call) => call.status === 'cleared');
  const neighbour = open[cleared.length];
  if (
    neighbour &&
    cleared.every((call) => call.plan?.effect === 'read') &&
    toolOf(bench.agent, bench.record, neighbour.tool)?.effect === 'read' &&
    cleared.length * LIMITS.callBytes < room
  ) {
    const facts = judgeCall(bench, neighbour);
    const joins = (fact: Fact) => fact.type === 'refused' || (fact.type === 'cleared' && !fact.claims);
    if (facts.every(joins)) return facts;
  }
  return { step: 'dispatch', calls: cleared.map((call) => call.position) };
}

/** Claims that a call which took no effect may still hold. One that got no answer may yet land. */
export function unusedClaims({ status, claims, receipts, released }: CallRecord): Claim[] {
  if (released || (status !== 'failed' && status !== 'vetoed' && status !== 'skipped')) return [];
  return claims.filter((_, index) => receipts[index] && receipts[index].outcome !== 'refused');
}

function skip({ position, tool }: CallRecord): Fact {
  return { type: 'refused', call: position, hooks: [], status: 'skipped', answer: answers.skipped(tool) };
}
