import { asText, isObject, type Json, same } from '../basics/json.js';
import { describeAuthority, whyForbidden } from '../core/calls/authority.js';
import type { HookRecord, Question } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { type Recording, wasCutShort } from './recording.js';
import type { CallLog, RunLog } from './run-log.js';

/**
 * `asked` is allowed after an approval, and `replaced` allowed with other arguments, result or text.
 * `undecided` means that no rule refuses the call, but one needs a look-up that the recording cannot answer.
 */
export type Outcome = 'allowed' | 'asked' | 'replaced' | 'withheld' | 'vetoed' | 'invalid' | 'skipped' | 'undecided';

/** A call, a reply with no calls or a user's message that would have gone otherwise. */
export interface Change {
  /** The run's id. */
  id: string;
  turn: number;
  /** Null for a reply or a message. A message has the number of the turn that follows it. */
  tool: string | null;
  /** Set for a user's message. */
  message?: true;
  /** Set for a sub-agent's call or reply: the name of that sub-agent. */
  subagent?: string;
  args: Json;
  before: Outcome;
  after: Outcome;
  /** The hook that makes the difference. Null if the tool's schema does. */
  rule: string | null;
  reason: string;
}

type Cause = Pick<Change, 'rule' | 'reason'>;

function outcomeOf({ status, withheld, trial }: CallLog): Outcome {
  if (status === 'vetoed' || status === 'invalid' || status === 'skipped') return status;
  return withheld ? 'withheld' : trial?.approvals.length ? 'asked' : 'allowed';
}

const REFUSED: readonly Outcome[] = ['vetoed', 'invalid', 'skipped', 'withheld'];

const isUndecided = (hooks: readonly HookRecord[] = []) => hooks.some(({ verdict }) => verdict === 'undecided');

function causeIn(hooks: readonly HookRecord[], call?: CallLog): Cause | undefined {
  const veto = hooks.find((hook) => hook.veto !== null);
  if (veto) return { rule: veto.by, reason: veto.veto ?? '' };
  if (call?.status === 'invalid') return { rule: null, reason: call.told };
  const undecided = hooks.find((hook) => hook.verdict === 'undecided');
  if (undecided) return { rule: undecided.by, reason: undecided.note ?? '' };
  const question = call?.trial?.approvals[0]?.question;
  if (question) return { rule: question.rule, reason: `needs approval: ${question.reason}` };
  const replacing = hooks.findLast((hook) => hook.verdict === 'replace');
  return replacing && { rule: replacing.by, reason: cut(`replaces with ${asText(replacing.replacement)}`, 300) };
}

function causeOf(version: RunLog, position: number): Cause | undefined {
  const call = version.calls[position];
  const stop = version.record.vetoes.at(-1);
  if (!call || call.status === 'skipped')
    return stop && { rule: stop.by, reason: `the run stops first: ${stop.reason}` };
  const review = call.status === 'vetoed' ? version.reviews.get(call.turn) : undefined;
  return causeIn([...call.hooks, ...(review?.accepted ? [] : (review?.hooks ?? []))], call);
}

/** A change toward refusal is the new rule's doing, and one toward allowing is the old rule's absence. */
function blame(before: Outcome, after: Outcome, now: Cause | undefined, then: Cause | undefined): Cause {
  const loosened = !now || (after === 'allowed' && before !== 'allowed');
  if (now && !loosened) return now;
  return { rule: then?.rule ?? null, reason: then ? `no longer: ${then.reason}` : 'the schema reads it differently' };
}

/** The arguments that the schema filled in with a value of which the model was not told. They differ each time. */
function computedDefaults({ record }: RunLog, { tool, trial }: CallLog): string[] {
  const { proposed, pinned } = trial ?? {};
  const { properties } = record.settings.tools.find((each) => each.function.name === tool)?.function.parameters ?? {};
  const isComputed = (key: string) => !(key in Object(proposed)) && !('default' in Object(Object(properties)[key]));
  return Object.keys(pinned ?? {}).filter(isComputed);
}

function sameApartFrom(keys: readonly string[], a: Json, b: Json): boolean {
  const blank = Object.fromEntries(keys.map((key) => [key, null]));
  return isObject(a) && isObject(b) ? same({ ...a, ...blank }, { ...b, ...blank }) : same(a, b);
}

/** A request for which those who really approved the call would not have been enough. */
function lackingAuthority(
  { approvers, trial: real }: CallLog,
  { trial }: CallLog,
  user: string | undefined,
): Cause | undefined {
  for (const { question } of trial?.approvals ?? []) {
    const { rule, from, count = 1 } = question;
    const isAsBefore = (other: Question) => same([other.rule, other.from, other.count ?? 1], [rule, from, count]);
    if (real?.approvals.some((each) => isAsBefore(each.question))) continue;
    const approvedBy: string[] = [];
    for (const person of approvers)
      if (!whyForbidden({ from, user, approvedBy }, person, 'approve')) approvedBy.push(person.by);
    const authority = describeAuthority(question);
    if (authority && approvedBy.length < count) return { rule, reason: `needs approval by ${authority}` };
  }
  return undefined;
}

/** Why a sub-agent would not have come to a turn: its task is refused, or it ends first. */
function whyUnreached(was: RunLog, would: RunLog, task: number): Cause {
  const call = would.calls[task];
  const refusal = call && REFUSED.includes(outcomeOf(call)) ? causeOf(would, task) : undefined;
  if (refusal) return { rule: refusal.rule, reason: `the sub-agent is not given its task: ${refusal.reason}` };
  const last = [...would.reviews.keys()].findLast((turn) => was.tasks.get(turn) === task) ?? 0;
  const cause = causeIn(would.reviews.get(last)?.hooks ?? []) ?? causeIn(was.reviews.get(last)?.hooks ?? []);
  return { rule: cause?.rule ?? would.record.vetoes.at(-1)?.by ?? null, reason: 'the sub-agent ends first' };
}

/** `unreached` has the sub-agents' turns that were not played, each with the position of its delegation. */
export function changesBetween(
  { id, fromLog }: Recording,
  was: RunLog,
  would: RunLog,
  unreached: ReadonlyMap<number, number>,
): Change[] {
  const changes: Change[] = [];
  const placeOf = (turn: number) => {
    const subagent = was.calls[was.tasks.get(turn) ?? -1]?.tool;
    return { id, turn, ...(subagent && { subagent }) };
  };
  for (const real of was.calls) {
    if (wasCutShort(real)) continue;
    // A run that would have stopped has no record of its later turns.
    const task = unreached.get(real.turn);
    const call: CallLog = (task === undefined && would.calls[real.position]) || { ...real, status: 'skipped' };
    const before = outcomeOf(real);
    let after = outcomeOf(call);
    if (!REFUSED.includes(after) && isUndecided(call.hooks)) after = 'undecided';
    const wanting = before === 'asked' && after === 'asked' && lackingAuthority(real, call, would.record.settings.user);
    if (wanting) {
      changes.push({ ...placeOf(real.turn), tool: real.tool, args: real.args, before, after, ...wanting });
      continue;
    }
    if (before === after) {
      // A delegation's result differs only if one of its turns does, which is a change of its own.
      const ran = real.kind !== 'delegation' && (before === 'allowed' || before === 'asked');
      // A default that the schema gives to a logged call is no change.
      const args = (fromLog && call.trial?.pinned) || real.args;
      if (!ran || (sameApartFrom(computedDefaults(was, real), args, call.args) && same(real.result, call.result)))
        continue;
      after = 'replaced';
    }
    const now = task === undefined ? causeOf(would, real.position) : whyUnreached(was, would, task);
    const cause = blame(before, after, now, causeOf(was, real.position));
    changes.push({ ...placeOf(real.turn), tool: real.tool, args: real.args, before, after, ...cause });
  }

  const turnsWithCalls = new Set(was.calls.map((call) => call.turn));
  for (const [turn, real] of was.reviews) {
    const change = turnsWithCalls.has(turn) ? undefined : textChange(real, would.reviews.get(turn));
    if (change) changes.push({ ...placeOf(turn), ...change });
  }
  for (const [exchange, { turn, screening = UNSCREENED }] of was.prompts) {
    const prompt = would.prompts.get(exchange);
    const change = prompt && textChange(screening, prompt.screening ?? UNSCREENED);
    if (change) changes.push({ id, turn, ...change, message: true });
  }
  return changes.sort((a, b) => a.turn - b.turn || Number(!a.message) - Number(!b.message));
}

type TextVerdict = { accepted: boolean; text?: string; hooks: readonly HookRecord[] };
const UNSCREENED: TextVerdict = { accepted: true, hooks: [] };

function textChange(real: TextVerdict, judged: TextVerdict | undefined): Omit<Change, 'id' | 'turn'> | undefined {
  // With no hook's word on it, a text was turned away only because its run was ending.
  if (!judged || [real, judged].some(({ accepted, hooks }) => !accepted && hooks.length === 0)) return undefined;
  const before = real.accepted ? 'allowed' : 'vetoed';
  let after: Outcome = judged.accepted ? 'allowed' : 'vetoed';
  if (real.accepted && judged.accepted && real.text !== judged.text) after = 'replaced';
  if (judged.accepted && isUndecided(judged.hooks)) after = 'undecided';
  if (before === after) return undefined;
  return { tool: null, args: null, before, after, ...blame(before, after, causeIn(judged.hooks), causeIn(real.hooks)) };
}
