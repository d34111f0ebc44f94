// What a rule is written with. The package exports all of it, and the built-in guards import nothing else.

export { type Duration, formatDuration, toMs } from '../basics/duration.js';
export { type UsageCode, UsageError } from '../basics/errors.js';
export { type Json, type JsonObject, same as sameJson } from '../basics/json.js';
export { checkOptions } from '../basics/options.js';
export { overBudget, sum as addAmounts } from '../budgets/amounts.js';
export type * from '../format/terms.js';
export { type Agent, type AgentDefinition, type CompactOptions, defineAgent } from './define-agent.js';
export type * from './hook.js';
export { type HookFunction, type HookOutcome, runHook } from './run-hook.js';
export type { Subagent } from './subagents.js';
export * from './verdicts.js';
