// Everything here is safe to import in the workflow sandbox.

export { type Agent, type AgentDefinition, defineAgent } from './api/define-agent.js';
export type * from './api/hook.js';
export * from './api/verdicts.js';
export type { Duration } from './basics/duration.js';
export { UsageError } from './basics/errors.js';
export type { Json, JsonObject } from './basics/json.js';
export type { Approval, ApprovalRequest, Denial } from './core/approval.js';
export type { RunInput } from './core/input.js';
export type { Progress, RunResult } from './core/result.js';
export type { Ended, FailureType, HookRecord } from './format/facts.js';
export type { Message } from './format/messages.js';
export { type ApprovalOptions, approval } from './guards/approval.js';
export { type BudgetOptions, budget } from './guards/budget.js';
export { type DeadlineOptions, deadline } from './guards/deadline.js';
export { type MaxCallsOptions, maxCalls } from './guards/max-calls.js';
export { type OnlyAfterOptions, onlyAfter } from './guards/only-after.js';
export { type RedactOptions, redact } from './guards/redact.js';
export { shadow } from './guards/shadow.js';
export { type StopLoopsOptions, stopLoops } from './guards/stop-loops.js';
export { type TokenBudgetOptions, tokenBudget } from './guards/token-budget.js';
