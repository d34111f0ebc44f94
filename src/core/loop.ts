import type { Agent } from '../api/define-agent.js';
import { type Ending, type Entry, type Fact, isActivityResult } from '../format/facts.js';
import { LIMITS, storedSize } from '../format/limits.js';
import { notFound } from '../format/lookups.js';
import { withFormat } from '../format/versions.js';
import { takeArrival } from './calls/arrivals.js';
import { expectIn, isIn } from './calls/call.js';
import { dispatch, lapseIfStale } from './calls/dispatch.js';
import { takeHolds, takeLocks } from './calls/holds.js';
import { promise, takeResolution } from './calls/later.js';
import { inLine, isOutOfTurn, onlyAsking, waitForCalls } from './calls/line.js';
import { withoutTextHooks } from './gate.js';
import { withCheckedContext } from './input.js';
import type { JudgeInput } from './judge/chain.js';
import { judgeAnswer } from './judge/judge-answer.js';
import { judgeCall } from './judge/judge-call.js';
import { judgePrompt, markForScreening } from './judge/judge-prompt.js';
import { judgeReply } from './judge/judge-reply.js';
import { judgeResult } from './judge/judge-result.js';
import { withMasks } from './judge/mask.js';
import { bookTokens, correctTokens, holdTokens } from './metering.js';
import type { Move, Ports, Situation } from './ports.js';
import { fold, foldStep } from './record/fold.js';
import { RecentFolds } from './record/recent-folds.js';
import { callsInHand, isOwedLookup, lookupOf, type RunRecord, wantsLookup } from './record/record.js';
import { recover } from './refusals.js';
import { rollOver } from './rollover.js';
import { closing, endedScope } from './scopes/scope.js';
import { isInterrupted, reasonToClose, skipUnfinished } from './scopes/stopping.js';
import { delegate, handBack } from './scopes/task.js';
import { compactPast } from './transcript/compaction.js';
import { capTurns, nextTurn } from './turn.js';

/** Decides, journals the decision, does one step, and again, until the run ends. */
export async function drive(agent: Agent, ports: Ports): Promise<Ending> {
  const { run } = ports;
  let seen = 0;
  function takeIn(fact: Fact, after: RunRecord): void {
    const before = run.record;
    run.record = after;
    seen++;
    ports.witness?.(fact, before, run.record);
  }

  for (let news: Fact[] | undefined; ; ) {
    const folds = new RecentFolds();
    const entry = await ports.journal((ahead) => {
      const situation = ports.situation();
      const from = ahead ?? { record: run.record, news: news ?? ports.opening(situation.now) };
      return withFormat({ seen, ...decide(agent, from.record, from.news, situation, folds) });
    });
    for (const fact of entry.facts) takeIn(fact, folds.again(run.record, fact));
    run.record = foldStep(run.record, entry.next);
    if (entry.next.step === 'end') return entry.next.ending;

    const observed = await ports.perform(entry.next);
    for (const fact of observed.filter(isActivityResult)) takeIn(fact, fold(run.record, fact));
    news = observed.filter((fact) => !isActivityResult(fact));
  }
}

/** Takes in the news, and makes every decision that can be made before something has to be done. */
function decide(whole: Agent, past: RunRecord, news: readonly Fact[], situation: Situation, folds: RecentFolds): Entry {
  const { now, taskBytes } = situation;
  const agent = past.settings.gate ? withoutTextHooks(whole) : whole;
  const sizeOf = taskBytes === null ? () => 0 : storedSize;
  const facts = news.flatMap((fact) => withCheckedContext(agent, markForScreening(agent, fact)));
  let record = facts.reduce(folds.fold, past);
  for (let bytes = (taskBytes ?? 0) + sizeOf(facts); bytes <= LIMITS.entryBytes; ) {
    const move = nextMove({ agent, record, now }, situation);
    if (!Array.isArray(move)) {
      const isStill = move.step === 'idle' && facts.length > 0 && facts.every(({ type }) => type === 'endorsed');
      return { at: now, facts, next: isStill ? { ...move, still: true } : move };
    }
    const decided = move.map((fact) => withMasks(agent, record, fact));
    bytes += sizeOf(decided);
    if (bytes > LIMITS.entryBytes && facts.length > 0) break;
    facts.push(...decided);
    record = decided.reduce(folds.fold, record);
  }
  return { at: now, facts, next: { step: 'yield' } };
}

/** The whole algorithm, most urgent first. */
function nextMove(input: JudgeInput, situation: Situation): Move {
  const { record } = input;
  // An answer that came together with an interrupt or a cancel has been accepted, and must not be lost.
  const arrival = takeArrival(record, situation.arrivals);
  if (arrival) return arrival;
  const interrupts = situation.interrupts(record);
  if (isInterrupted(record, interrupts)) return [{ type: 'interrupted', number: interrupts }];
  const mustClose = reasonToClose(record, situation);
  return (
    seeThrough(input, situation, mustClose) ??
    skipUnfinished(record) ??
    handBack(input) ??
    afterExchange(input, situation, mustClose) ??
    nextCall(input, situation) ??
    nextRequest(input, situation)
  );
}

/** What has already happened is always dealt with, even in a scope that has ended. */
function seeThrough(input: JudgeInput, situation: Situation, mustClose: Ending | undefined): Move | undefined {
  const { record } = input;
  const fetching = takeResolution(record, situation) ?? bookTokens(input) ?? lookUp(input, mustClose);
  if (fetching) return fetching;
  if (record.unscreened[0]) return judgePrompt(input, record.unscreened[0]);
  if (record.unreviewed) return judgeReply(input, record.unreviewed);
  const finished = callsInHand(record).find((call) => isIn(call, 'accepted', 'lost', 'reported', 'returned'));
  if (finished?.phase === 'accepted') return promise(input, finished);
  if (finished?.phase === 'lost') return { step: 'report', call: finished.position };
  return finished ? judgeResult(input, finished) : record.giveBacks[0];
}

/** Fetches what a hook waits for. Once a scope has ended, only a result and a recalled message are still judged. */
function lookUp(input: JudgeInput, mustClose: Ending | undefined): Move | undefined {
  const { record } = input;
  if (!wantsLookup(record)) return undefined;
  if (mustClose && !record.run.outcome) return [closing('run', mustClose)];
  if (endedScope(record) && !isOwedLookup(record)) return undefined;
  const { request, shadowed } = lookupOf(record);
  if (mustClose) return [notFound(`the run ended ${mustClose.ended}`)];
  return (request.kind === 'model' && !shadowed && holdTokens(input, { step: 'lookup' })) || { step: 'lookup' };
}

/** Ends the run, or waits for its next message. Undefined while an exchange is under way. */
function afterExchange(input: JudgeInput, situation: Situation, mustClose: Ending | undefined): Move | undefined {
  const { record } = input;
  if (!endedScope(record)) return mustClose && [closing('run', mustClose)];
  const unspent = correctTokens(input);
  if (unspent) return unspent;
  if (record.run.outcome) return { step: 'end', ending: record.run.outcome };
  const { idleMs } = record.settings;
  if (situation.cancelled || !idleMs)
    return [closing('run', { ended: situation.cancelled ? 'cancelled' : 'no_tool_calls' })];
  return rollOver(input, situation) ?? { step: 'idle', ms: idleMs };
}

/** The calls of a reply go one after another: judge, ask, lock, judge again, reserve, dispatch. */
function nextCall(input: JudgeInput, situation: Situation): Move | undefined {
  const { record } = input;
  const line = inLine(record);
  const call = line[0] && expectIn(line[0], 'judging', 'lapsed', 'suspended', 'cleared');
  switch (call?.phase) {
    case 'judging':
      if (call.kind === 'answer') return judgeAnswer(input, call);
      if (call.kind === 'delegation') return delegate(input, call);
      if (isOutOfTurn(record, call)) return onlyAsking(call, judgeCall(input, call));
      return takeLocks(input, call) ?? judgeCall(input, call);
    case 'lapsed':
    case 'suspended':
      return { step: 'awaitResume', call: call.position };
    case 'cleared':
      return takeHolds(input, call) ?? lapseIfStale(input, call) ?? dispatch(input, line, situation);
    case undefined:
      return waitForCalls(record);
  }
}

function nextRequest(input: JudgeInput, situation: Situation): Move {
  // A gated run has no model to ask. Its next reply is its caller's next call.
  if (input.record.settings.gate) return [closing('exchange', { ended: 'no_tool_calls' })];
  const first = capTurns(input.record) ?? rollOver(input, situation);
  if (first) return first;
  const request =
    situation.recordedRequest ??
    recover(input) ??
    compactPast(input, input.agent.compact?.afterTokens) ??
    nextTurn(input);
  return holdTokens(input, request) ?? request;
}
