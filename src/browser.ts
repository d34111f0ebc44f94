// For a page on the AI SDK's `useChat`, in front of `chatHandler`. It imports no framework, and nothing of Node or Temporal.
export { type CallWords, type Line, type LineRequest, linesOf } from './browser/lines.js';
export type { PageMessage } from './browser/page-messages.js';
export { type ChatSync, type SyncOptions, type SyncState, syncChat } from './browser/sync.js';
export type { ChatMetadata, ChatRefusal, ChatRequest, ChatVeto } from './http/chat/messages.js';
