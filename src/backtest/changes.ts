import { asText, type Json, same } from '../basics/json.js';
import { type CallRecord, callAt } from '../core/record/record.js';
import type { HookRecord } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { Version } from './playback.js';

/** `asked` is allowed after an approval, and `replaced` allowed with other arguments, result or text. */
export type Outcome = 'allowed' | 'asked' | 'replaced' | 'withheld' | 'vetoed' | 'invalid' | 'skipped';

/** A call, or a reply with no calls, that would have gone otherwise. */
export interface Change {
  /** The run's id. */
  id: string;
  turn: number;
  /** Null for a reply. */
  tool: string | null;
  args: Json;
  before: Outcome;
  after: Outcome;
  /** The hook that makes the difference. Null if the tool's schema does. */
  rule: string | null;
  reason: string;
}

type Cause = Pick<Change, 'rule' | 'reason'>;

function outcomeOf({ status, withheld, answers }: CallRecord): Outcome {
  if (status === 'vetoed' || status === 'invalid' || status === 'skipped') return status;
  return withheld ? 'withheld' : answers.length > 0 ? 'asked' : 'allowed';
}

function causeIn(hooks: readonly HookRecord[], call?: CallRecord): Cause | undefined {
  const veto = hooks.find((hook) => hook.veto !== null);
  if (veto) return { rule: veto.by, reason: veto.veto ?? '' };
  if (call?.status === 'invalid') return { rule: null, reason: call.answer ?? '' };
  const question = call?.answers[0]?.question;
  if (question) return { rule: question.rule, reason: `needs approval: ${question.reason}` };
  const replacing = hooks.findLast((hook) => hook.replacement !== null);
  return replacing && { rule: replacing.by, reason: cut(`replaces with ${asText(replacing.replacement)}`, 300) };
}

function causeOf(version: Version, position: number): Cause | undefined {
  const call = callAt(version.record, position);
  const stop = version.record.vetoes.at(-1);
  if (call.status === 'skipped' && stop) return { rule: stop.by, reason: `the run stops first: ${stop.reason}` };
  const review = call.status === 'vetoed' ? version.reviews.get(call.turn) : undefined;
  return causeIn([...(version.hooks.get(position) ?? []), ...(review?.accepted ? [] : (review?.hooks ?? []))], call);
}

/** A change toward refusal is the new rule's doing, and one toward allowing is the old rule's absence. */
function blame(before: Outcome, after: Outcome, now: Cause | undefined, then: Cause | undefined): Cause {
  const loosened = !now || (after === 'allowed' && before !== 'allowed');
  if (now && !loosened) return now;
  return { rule: then?.rule ?? null, reason: then ? `no longer: ${then.reason}` : 'the schema reads it differently' };
}

export function changesBetween(id: string, was: Version, would: Version): Change[] {
  const changes: Change[] = [];
  for (const real of was.record.calls) {
    if (real.status === 'pending' || real.status === 'waiting') continue;
    const call = callAt(would.record, real.position);
    const before = outcomeOf(real);
    let after = outcomeOf(call);
    if (before === after) {
      const ran = before === 'allowed' || before === 'asked';
      if (!ran || same([real.args, real.result], [call.args, call.result])) continue;
      after = 'replaced';
    }
    const cause = blame(before, after, causeOf(would, real.position), causeOf(was, real.position));
    changes.push({ id, turn: real.turn, tool: real.tool, args: real.args, before, after, ...cause });
  }

  const turnsWithCalls = new Set(was.record.calls.map((call) => call.turn));
  for (const [turn, real] of was.reviews) {
    const review = would.reviews.get(turn);
    if (!review || turnsWithCalls.has(turn) || same([real.accepted, real.text], [review.accepted, review.text]))
      continue;
    const before = real.accepted ? 'allowed' : 'vetoed';
    const after = review.accepted ? (real.accepted ? 'replaced' : 'allowed') : 'vetoed';
    if (before === after) continue;
    const cause = blame(before, after, causeIn(review.hooks), causeIn(real.hooks));
    changes.push({ id, turn, tool: null, args: null, before, after, ...cause });
  }
  return changes.sort((a, b) => a.turn - b.turn);
}
