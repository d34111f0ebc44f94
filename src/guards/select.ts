import {
  type Call,
  type Duration,
  type ToolName,
  type Tools,
  toMs,
  UsageError,
  type VetoOptions,
} from '../api/index.js';

export interface GuardOptions extends VetoOptions {
  /** Names the rule in vetoes and traces. */
  name: string;
}

/** One tool's name, or several. */
export type Selection<Name> = Name | readonly Name[];

/** A test for calls to the selected tools, or to any if none is given. A misspelt name would guard nothing. */
export function select<T extends Tools, Name extends ToolName<T>>(
  rule: string,
  tools: T,
  selection: Selection<Name> | undefined,
) {
  const names: readonly string[] = typeof selection === 'string' ? [selection] : (selection ?? Object.keys(tools));
  const stranger = names.find((name) => !Object.hasOwn(tools, name));
  if (stranger !== undefined) throw new UsageError(`Guard "${rule}" names "${stranger}", which is no tool.`);
  return <C extends { tool: string }>(call: C): call is C & Call<T, Name> => names.includes(call.tool);
}

/** Whether what a guard's function took from the arguments can be compared. A misspelt field gives undefined. */
export const isValue = (value: unknown): boolean => (typeof value === 'string' ? value !== '' : Number.isFinite(value));

export function checkLimit(rule: string, option: string, limit: number): void {
  if (Number.isFinite(limit) && limit >= 0) return;
  throw new UsageError(`Guard "${rule}" needs \`${option}\` to be a finite number, 0 or more, not ${limit}.`);
}

/** A limit, or a function that gives it for a run's context. */
export type Limit<Context> = number | ((context: Context) => number);

/** A number is checked at once, and what a function gives is checked each time. */
export function limitOf<Context>(rule: string, limit: Limit<Context>): (run: { context: Context }) => number {
  if (typeof limit !== 'function') checkLimit(rule, 'max', limit);
  return (run) => {
    const max = typeof limit === 'function' ? limit(run.context) : limit;
    checkLimit(rule, 'max', max);
    return max;
  };
}

/** The window of a budget that is shared, which takes both options. */
export function sharedWindow(rule: string, per: unknown, window: Duration | undefined): number | undefined {
  if ((per === undefined) === (window === undefined)) return window === undefined ? undefined : toMs(window);
  throw new UsageError(`Budget "${rule}" needs both \`per\` and \`window\` to be shared, or neither.`);
}
