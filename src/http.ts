// Handlers of web-standard requests, which mount in Next.js, Hono and Express.
export { type ChatHandlerOptions, type ChatUser, chatHandler, chatRunId } from './http/chat/handler.js';
export type {
  ChatMessage,
  ChatMetadata,
  ChatRefusal,
  ChatRequest,
  ChatSnapshot,
  ChatVeto,
} from './http/chat/messages.js';
export { type ConsoleOptions, consoleHandler } from './http/console/handler.js';
export type { ConsolePerson } from './http/console/person.js';
export { requestLink } from './http/console/request-link.js';
export { type McpHandlerOptions, type McpUser, mcpHandler, mcpRunId } from './http/mcp/handler.js';
