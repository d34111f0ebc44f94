// Everything here is safe to import in the workflow sandbox.

export * from './api/index.js';
export type { Approval, Denial } from './core/calls/approval.js';
export type { RunInput } from './core/input.js';
export type { ChatResult, Progress, RunResult } from './core/result.js';
export type { Ended, FailureType, HookRecord, LateOutcome, Rollover } from './format/facts.js';
export type { Attachment, Message } from './format/messages.js';
export { type ApprovalOptions, approval } from './guards/approval.js';
export { type BudgetOptions, budget } from './guards/budget.js';
export { cardNumbers } from './guards/card-numbers.js';
export { type DeadlineOptions, deadline } from './guards/deadline.js';
export { type GroundedOptions, grounded } from './guards/grounded.js';
export { type JudgeOptions, judge } from './guards/judge.js';
export { type MaxCallsOptions, maxCalls } from './guards/max-calls.js';
export { type OneAtATimeOptions, oneAtATime } from './guards/one-at-a-time.js';
export { type OnlyAfterOptions, onlyAfter } from './guards/only-after.js';
export { type Pattern, type RedactOptions, redact } from './guards/redact.js';
export { shadow } from './guards/shadow.js';
export { type StopLoopsOptions, stopLoops } from './guards/stop-loops.js';
export { type TokenBudgetOptions, tokenBudget } from './guards/token-budget.js';
