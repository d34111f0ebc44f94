export {
  type BacktestReport,
  backtest,
  backtestChatLog,
  type ChatLogReport,
  type StoredRun,
} from './backtest/backtest.js';
export type { Change, Outcome } from './backtest/changes.js';
export { AgentClient, type ListOptions, type MessageOptions, type RunHandle } from './client/agent-client.js';
export type { AuditFilter } from './client/audit.js';
export type { BudgetUse } from './client/budgets.js';
export type { CallOptions, CallResult } from './client/call.js';
export { GateError } from './client/call-attempt.js';
export type { Completion } from './client/complete.js';
export type { FollowOptions } from './client/follow.js';
export { type GatedTool, type GatedToolsOptions, gatedTools } from './client/gated-tools.js';
export type { RunFilter, RunSummary } from './client/listing.js';
export type { PauseOptions, ResumeOptions } from './client/pauses.js';
export type { RequestAnswer, RequestState } from './client/request-state.js';
export type { DetailEvent, RunEvent } from './client/run-event.js';
export type { ChatOptions, StartOptions } from './client/start.js';
export type { ResolveOptions } from './client/unknowns.js';
export { type ChatResult, RunError } from './core/result.js';
export type { Pause, Resolution, UnknownWrite } from './format/operations.js';
export type { RunHistory } from './history/chain.js';
export { decodePayloads } from './history/decode.js';
export type { History } from './history/history.js';
export { readHistoryFile } from './history/history-file.js';
export { LARGE_MESSAGES } from './history/pages.js';
export type { Unreadable } from './history/unreadable.js';
export type { Delta } from './streams/deltas.js';
export { memoryStream } from './streams/memory-stream.js';
export { redisStream } from './streams/redis-stream.js';
export type { TextStream } from './streams/text-stream.js';
export type { AuditAnswer, AuditRow } from './trace/audit-rows.js';
export { type HtmlOptions, traceToHtml } from './trace/html-view.js';
export { requestBody } from './trace/request-body.js';
export { type TextOptions, traceToText } from './trace/text-view.js';
export { toTrace } from './trace/to-trace.js';
export type * from './trace/types.js';
