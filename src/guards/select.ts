import type { Call, ToolName, Tools } from '../api/hook.js';
import type { VetoOptions } from '../api/verdicts.js';
import { UsageError } from '../basics/errors.js';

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

export function checkLimit(rule: string, option: string, limit: number): void {
  if (Number.isFinite(limit) && limit >= 0) return;
  throw new UsageError(`Guard "${rule}" needs \`${option}\` to be a finite number, 0 or more, not ${limit}.`);
}
