import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { checkOptions, requireOptions } from '../basics/options.js';
import type { Authority, VetoOptions } from '../format/terms.js';

export type Note = { verdict: 'note'; text: string };
export type Replace<Value> = { verdict: 'replace'; value: Value } & ReplaceOptions;
export type Veto = { verdict: 'veto'; reason: string } & VetoOptions;
export type Ask = { verdict: 'ask'; reason: string; timeoutMs: number } & VetoOptions & Authority;
export type Reserve = {
  verdict: 'reserve';
  key: string;
  amount: number;
  max: number;
  windowMs: number;
} & VetoOptions;
export type Lock = { verdict: 'lock'; key: string; timeoutMs: number } & VetoOptions;

export type Verdict<Value = unknown> = Note | Replace<Value> | Veto | Ask | Reserve;

/** Allows, and puts a remark in the trace. */
export const note = (text: string): Note => ({ verdict: 'note', text });

export interface ReplaceOptions {
  /** For a change that would never settle, such as "halve it". The hook's further changes to that field are ignored. */
  once?: boolean | undefined;
}

/**
 * Swaps the arguments (`pre`), the result (`post`) or the text (`prompt` and `reply`). New arguments are validated.
 * A hook is shown its own arguments or text until it asks for no further change. Without `once`, changing one argument
 * twice fails the run, and a change to a text that could go on for ever, such as adding a signature, is made once.
 * A summary leaves out an argument that a hook added, and shows one that it changed as `[set by a rule]`.
 */
export function replace<const Value>(value: Value, options?: ReplaceOptions): Replace<Value> {
  checkOptions('replace', options, ['once']);
  return { verdict: 'replace', value, ...options };
}

/** Blocks the call (`pre`), withholds its result (`post`) or rejects the reply or the user's message. */
export function veto(reason: string, options?: VetoOptions): Veto {
  checkOptions('veto', options, ['onVeto']);
  return { verdict: 'veto', reason, ...options };
}

const MOST_APPROVERS = 20;

export interface AskOptions extends VetoOptions {
  /** No answer within this time is a veto. Default: 24 hours. */
  timeout?: Duration | undefined;
  /** A role, a list of which any will do, or `'user'` for the run's own. Default: anybody but the run's user. */
  from?: string | readonly string[] | undefined;
  /** How many different people must approve. Default: 1. */
  count?: number | undefined;
}

/** Holds the call until a person approves these exact arguments. */
export function ask(reason: string, options: AskOptions = {}): Ask {
  checkOptions('ask', options, ['timeout', 'from', 'count', 'onVeto']);
  const { timeout = '24h', from, count, ...rest } = options;
  return { verdict: 'ask', reason, timeoutMs: toMs(timeout), ...authorityOf(from, count), ...rest };
}

/** One form for each meaning, since an approval answers only an equal question. */
function authorityOf(from: AskOptions['from'], count = 1): Authority {
  const roles = from === undefined || from === 'user' ? undefined : [...new Set([from].flat())].sort();
  if (
    roles &&
    (roles.length === 0 || roles.some((role) => typeof role !== 'string' || !role.trim() || role === 'user'))
  )
    throw new UsageError("`from` must be 'user', a role, or a list of roles that does not hold 'user'.");
  if (!Number.isInteger(count) || count < 1 || count > MOST_APPROVERS || (from === 'user' && count > 1))
    throw new UsageError(`\`count\` must be a whole number from 1 to ${MOST_APPROVERS}, and 1 if \`from\` is 'user'.`);
  return { ...(from !== undefined && { from: roles ?? 'user' }), ...(count > 1 && { count }) };
}

export interface ReserveOptions extends VetoOptions {
  /** Runs whose hooks have the same name and give the same key share one budget. */
  key: string;
  amount: number;
  max: number;
  /** How long an amount counts after it is taken. */
  window: Duration;
}

/** Takes from a budget shared between runs, and vetoes the call if too little is left. */
export function reserve(options: ReserveOptions): Reserve {
  requireOptions('reserve', options, ['key', 'amount', 'max', 'window', 'onVeto']);
  const { window, ...rest } = options;
  return { verdict: 'reserve', windowMs: toMs(window), ...rest };
}

export interface LockOptions extends VetoOptions {
  /** Calls whose hooks have the same name and give the same key take turns. */
  key: string;
  /** Not getting a turn within this time is a veto. Default: 5 minutes. */
  timeout?: Duration | undefined;
}

/**
 * Makes the call wait for its turn among all runs of the namespace. It is then judged again, with fresh look-ups, and
 * runs. It keeps the lock until its `post` hooks have run.
 */
export function lock(options: LockOptions): Lock {
  requireOptions('lock', options, ['key', 'timeout', 'onVeto']);
  const { timeout = '5m', ...rest } = options;
  return { verdict: 'lock', timeoutMs: toMs(timeout), ...rest };
}
