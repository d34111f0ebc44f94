import type { Agent } from '../api/define-agent.js';
import { closing, type Ending, type Entry, type Fact, isActivityResult } from '../format/facts.js';
import { LIMITS, storedSize } from '../format/limits.js';
import { notFound } from '../format/lookups.js';
import { withFormat } from '../format/versions.js';
import { markAsFirm } from './approval.js';
import { compactIfDue } from './compaction.js';
import { delegate, handBack } from './delegation.js';
import { dispatch, lapseIfStale } from './dispatch.js';
import { settleHolds, takeHolds, takeLocks } from './holds.js';
import type { JudgeInput } from './judge/chain.js';
import { judgeAnswer } from './judge/judge-answer.js';
import { judgeCall } from './judge/judge-call.js';
import { judgePrompt, markForScreening } from './judge/judge-prompt.js';
import { judgeReply } from './judge/judge-reply.js';
import { isFinished, judgeResult } from './judge/judge-result.js';
import { withMasks } from './judge/mask.js';
import { bookTokens, correctTokens, holdTokens } from './metering.js';
import { type Move, type Ports, perform, type Situation } from './ports.js';
import { fold, foldEntry } from './record/fold.js';
import { isAnswer, isStopping, latestCalls, lookupOf, type RunRecord, wantsLookup } from './record/record.js';
import { rollOver } from './rollover.js';
import { isInterrupted, reasonToClose, skipUnfinished } from './stopping.js';
import { capTurns, nextTurn } from './turn.js';
import { reportIfUnknown, takeResolution } from './unknown.js';

/** Decides, journals the decision, does one step, and again, until the run ends. */
export async function drive(agent: Agent, ports: Ports): Promise<Ending> {
  const { run } = ports;
  let seen = 0;
  for (let news: Fact[] | undefined; ; ) {
    const entry = await ports.journal(() => {
      const situation = ports.situation();
      return withFormat({ seen, ...decide(agent, run.record, news ?? ports.opening(situation.now), situation) });
    });
    run.record = foldEntry(run.record, entry);
    if (entry.next.step === 'end') return entry.next.ending;

    const observed = await perform(ports.steps, entry.next);
    run.record = observed.filter(isActivityResult).reduce(fold, run.record);
    news = observed.filter((fact) => !isActivityResult(fact));
    seen += entry.facts.length + observed.length - news.length;
  }
}

/** Takes in the news, and makes every decision that can be made before something has to be done. */
function decide(agent: Agent, past: RunRecord, news: readonly Fact[], situation: Situation): Entry {
  const { now, taskBytes } = situation;
  const sizeOf = taskBytes === null ? () => 0 : storedSize;
  const facts = news.map((fact) => markAsFirm(markForScreening(agent, fact)));
  let record = facts.reduce(fold, past);
  for (let bytes = (taskBytes ?? 0) + sizeOf(facts); bytes <= LIMITS.entryBytes; ) {
    const move = nextMove({ agent, record, now }, situation);
    if (!Array.isArray(move)) return { at: now, facts, next: move };
    const decided = move.map((fact) => withMasks(agent, record, fact));
    bytes += sizeOf(decided);
    if (bytes > LIMITS.entryBytes && facts.length > 0) break;
    facts.push(...decided);
    record = decided.reduce(fold, record);
  }
  return { at: now, facts, next: { step: 'pause' } };
}

/** The whole algorithm, most urgent first. */
function nextMove(input: JudgeInput, situation: Situation): Move {
  const { agent, record } = input;
  const { settings, ending } = record;
  const calls = latestCalls(record);
  // A typed answer is judged last, when it is known how the calls beside it went.
  const open = calls.filter((call) => call.toolMessage === undefined).sort((a, b) => +isAnswer(a) - +isAnswer(b));
  const mustClose = reasonToClose(record, situation);
  if (isInterrupted(record, situation.interrupts)) return [{ type: 'interrupted', number: situation.interrupts }];

  // What has already happened is always seen through, even by a run that is ending.
  const fetching = takeResolution(record, situation.resolutions) ?? bookTokens(input) ?? lookUp(input, mustClose);
  if (fetching) return fetching;
  if (record.unscreened[0]) return judgePrompt(input, record.unscreened[0]);
  if (record.unreviewed) return judgeReply(input, record.unreviewed);
  const finished = open.find(isFinished);
  if (finished) return reportIfUnknown(finished) ?? judgeResult(input, finished);
  const giveBack = calls.map(settleHolds).find(Boolean);
  if (giveBack) return giveBack;

  const skipped = skipUnfinished(record, open, situation.answer);
  if (skipped.length > 0) return skipped;
  const handedBack = handBack(input);
  if (handedBack) return handedBack;
  const isOver = record.output !== null || record.halt !== null;
  const unspent = (ending || isOver) && correctTokens(input);
  if (unspent) return unspent;
  if (ending) return { step: 'end', ending };
  if (mustClose && (!isOver || situation.cancelled)) return [closing(mustClose)];
  if (isOver && !settings.idleMs) return [closing({ ended: 'no_tool_calls' })];
  if (isOver && settings.idleMs) return rollOver(agent, record, situation) ?? { step: 'idle', ms: settings.idleMs };

  // The calls of a reply go one after another: judge, ask, lock, judge again, reserve, dispatch.
  const [call] = open;
  if (call?.kind === 'answer') return judgeAnswer(input, call);
  if (call?.kind === 'delegation') return delegate(input, call);
  if (call?.status === 'waiting' && call.question) return { step: 'ask', call: call.position, question: call.question };
  if (call?.status === 'lapsed') return { step: 'queue', call: call.position };
  if (call?.status === 'pending') return takeLocks(input, call) ?? judgeCall(input, call);
  if (call) return takeHolds(input, call) ?? lapseIfStale(input, call) ?? dispatch(input, open, situation);

  const first = capTurns(record) ?? rollOver(agent, record, situation);
  if (first) return first;
  const request = compactIfDue(input) ?? nextTurn(input);
  return holdTokens(input, request) ?? request;
}

/** Fetches what a hook waits for. When the run is stopping, only a result and a recalled message are still judged. */
function lookUp(input: JudgeInput, mustClose: Ending | undefined): Move | undefined {
  const { record } = input;
  if (!wantsLookup(record)) return undefined;
  if (mustClose && !record.ending) return [closing(mustClose)];
  const { when, request, shadowed } = lookupOf(record);
  const isOwed = when === 'post' || (record.unscreened[0]?.recalled && !record.ending);
  if (isStopping(record) && !isOwed) return undefined;
  if (mustClose) return [notFound(`the run ended ${mustClose.ended}`)];
  return (request.kind === 'model' && !shadowed && holdTokens(input, { step: 'lookup' })) || { step: 'lookup' };
}
