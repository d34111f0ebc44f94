import { z } from 'zod';
import { TEN_YEARS } from '../basics/duration.js';
import { describeIssues, messageOf } from '../basics/errors.js';
import { asStored, asText, type Json, nestsDeeperThan } from '../basics/json.js';
import type { HookRecord } from '../format/facts.js';
import { cut, LIMITS } from '../format/limits.js';
import type { HookPoint } from '../format/terms.js';
import { onVetoSchema } from './define-agent.js';
import type { Lock, Verdict } from './verdicts.js';

/** A hook did something other than give a verdict. What it was judging is blocked and the run fails. */
export type Fault = { verdict: 'fault'; reason: string };
/** Something that the hook needed could not be had. `undecided` says so in a back-test, and blocks nothing. */
export type Unchecked = { verdict: 'unchecked'; reason: string } | { verdict: 'undecided'; reason: string };
export type HookOutcome = Verdict<Json> | Lock | { verdict: 'allow' } | Unchecked | Fault;

export type HookFunction = HookPoint | 'meter';

export const fault = (reason: string): Fault => ({ verdict: 'fault', reason: cut(reason) });

const text = z.string().transform((long) => cut(long));
const onVeto = onVetoSchema.optional();
const amount = z.number().nonnegative();
const duration = z.int().positive().max(TEN_YEARS);
const key = z.string().max(1000);
const anyJson = z.custom<Json>((value) => value !== undefined, 'must be JSON');

const note = z.strictObject({ verdict: z.literal('note'), text });
const veto = z.strictObject({ verdict: z.literal('veto'), reason: text, onVeto });
const replace = (value: z.ZodType<Json>) =>
  z.strictObject({ verdict: z.literal('replace'), value, once: z.boolean().optional() });
const ask = z.strictObject({
  verdict: z.literal('ask'),
  reason: text,
  timeoutMs: duration,
  onVeto,
  from: z.union([z.literal('user'), z.array(z.string().max(200)).min(1).max(50)]).optional(),
  count: z.int().positive().optional(),
});
const reserve = z.strictObject({
  verdict: z.literal('reserve'),
  key,
  amount,
  max: amount,
  windowMs: duration,
  onVeto,
});
const lock = z.strictObject({ verdict: z.literal('lock'), key, timeoutMs: duration, onVeto });
const onText = z.discriminatedUnion('verdict', [note, veto, replace(z.string())]);

const VERDICTS: Record<HookFunction, z.ZodType<HookOutcome>> = {
  prompt: onText,
  pre: z.discriminatedUnion('verdict', [note, veto, replace(anyJson), ask, reserve, lock]),
  post: z.discriminatedUnion('verdict', [note, veto, replace(anyJson)]),
  reply: onText,
  meter: z.discriminatedUnion('verdict', [note, veto, reserve]),
};

/** The innermost hook function that is running. Hooks are synchronous, so there is only one. */
let running: { unchecked?: Unchecked } | undefined;

/** Stops the running hook for want of a fact. That is noted outside the hook, so a `catch` in it changes nothing. */
export function cannotCheck(reason: string, verdict: Unchecked['verdict'] = 'unchecked'): never {
  if (running) running.unchecked ??= { verdict, reason: cut(reason) };
  throw new Error(reason);
}

/**
 * Runs one hook function and tells what came of it. It never throws, and what goes wrong in that function
 * stays there, so a hook can use this to try out another.
 */
export function runHook(when: HookFunction, hook: () => unknown): HookOutcome {
  const outer = running;
  const own: typeof running = {};
  running = own;
  const outcome = outcomeOf(when, hook);
  running = outer;
  return own.unchecked ?? outcome;
}

function outcomeOf(when: HookFunction, hook: () => unknown): HookOutcome {
  try {
    const returned = hook();
    if (returned === undefined) return { verdict: 'allow' };
    if (typeof returned === 'object' && returned !== null && 'then' in returned) {
      // A promise that is rejected unheard would fail the workflow task.
      Promise.resolve(returned).catch(() => {});
      return fault('returned a promise, but hooks are synchronous');
    }
    if (nestsDeeperThan(LIMITS.depth + 1, returned)) return fault('returned a value that nests too deep');
    const parsed = VERDICTS[when].safeParse(asStored(returned));
    return parsed.success ? parsed.data : fault(`returned no ${when} verdict (${describeIssues(parsed.error)})`);
  } catch (error) {
    return fault(`threw: ${messageOf(error)}`);
  }
}

export function recordOf(when: HookPoint, by: string, outcome: HookOutcome): HookRecord {
  const verdict = outcome.verdict === 'unchecked' ? 'veto' : outcome.verdict;
  const silent = { when, by, verdict, note: null, veto: null, replacement: null };
  switch (outcome.verdict) {
    case 'allow':
      return silent;
    case 'note':
      return { ...silent, note: outcome.text };
    case 'ask':
      return { ...silent, note: `needs approval: ${outcome.reason}` };
    case 'reserve':
      return { ...silent, note: `reserves ${outcome.amount} of ${outcome.max} for ${outcome.key}` };
    case 'lock':
      return { ...silent, note: `takes its turn at ${outcome.key}` };
    case 'undecided':
      return { ...silent, note: outcome.reason };
    case 'unchecked':
      return { ...silent, veto: `the rule could not be checked: ${outcome.reason}` };
    case 'veto':
    case 'fault':
      return { ...silent, veto: outcome.reason };
    case 'replace': {
      // The value that wins is stored whole beside the records, so a long one is only begun here.
      const whole = asText(outcome.value);
      const begun = cut(whole);
      return { ...silent, replacement: begun === whole ? outcome.value : begun };
    }
  }
}
