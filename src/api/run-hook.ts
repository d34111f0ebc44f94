import { z } from 'zod';
import { describeIssues, messageOf } from '../basics/errors.js';
import { asStored, asText, type Json, nestsDeeperThan } from '../basics/json.js';
import type { HookRecord } from '../format/facts.js';
import { cut, LIMITS } from '../format/limits.js';
import { onVetoSchema } from './define-agent.js';
import type { HookPoint } from './hook.js';
import type { Verdict } from './verdicts.js';

/** A hook did something other than give a verdict. What it was judging is blocked and the run fails. */
export type Fault = { verdict: 'fault'; reason: string };
export type Opinion = Verdict<Json> | { verdict: 'allow' } | Fault;

export const fault = (reason: string): Fault => ({ verdict: 'fault', reason: cut(reason) });

const text = z.string().transform((long) => cut(long));
const onVeto = onVetoSchema.optional();
const amount = z.number().nonnegative();
const duration = z.int().positive();
const anyJson = z.custom<Json>((value) => value !== undefined, 'must be JSON');

const note = z.object({ verdict: z.literal('note'), text });
const veto = z.object({ verdict: z.literal('veto'), reason: text, onVeto });
const replace = (value: z.ZodType<Json>) => z.object({ verdict: z.literal('replace'), value });
const ask = z.object({ verdict: z.literal('ask'), reason: text, timeoutMs: duration, onVeto });
const reserve = z.object({
  verdict: z.literal('reserve'),
  key: z.string().max(1000),
  amount,
  max: amount,
  windowMs: duration,
  onVeto,
});

const VERDICTS = {
  pre: z.discriminatedUnion('verdict', [note, veto, replace(anyJson), ask, reserve]),
  post: z.discriminatedUnion('verdict', [note, veto, replace(anyJson)]),
  reply: z.discriminatedUnion('verdict', [note, veto, replace(z.string())]),
};

/** Runs one hook function. Never throws, and leaves no rejected promise to fail the workflow task. */
export function consult(when: HookPoint, hook: () => unknown): Opinion {
  try {
    const returned = hook();
    if (returned === undefined) return { verdict: 'allow' };
    if (typeof returned === 'object' && returned !== null && 'then' in returned) {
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

export function recordOf(when: HookPoint, by: string, opinion: Opinion): HookRecord {
  const silent = { when, by, note: null, veto: null, replacement: null };
  switch (opinion.verdict) {
    case 'allow':
      return silent;
    case 'note':
      return { ...silent, note: opinion.text };
    case 'ask':
      return { ...silent, note: `needs approval: ${opinion.reason}` };
    case 'reserve':
      return { ...silent, note: `reserves ${opinion.amount} of ${opinion.max} for ${opinion.key}` };
    case 'veto':
    case 'fault':
      return { ...silent, veto: opinion.reason };
    case 'replace': {
      // The value that wins is stored whole beside the records, so a long one is only begun here.
      const whole = asText(opinion.value);
      const begun = cut(whole);
      return { ...silent, replacement: begun === whole ? opinion.value : begun };
    }
  }
}
