import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { type ToolContext, ToolError, type ToolSource } from '../activities/toolset.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { Secrets } from '../models/secrets.js';
import { loadSdk, McpConnection } from './connection.js';

export type McpTarget =
  /** A server on stdio. It gets `env` and a few harmless variables, not the worker's whole environment. */
  | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  /** A server on streamable HTTP. */
  | { url: string; headers?: Record<string, string> };

export type McpOptions = McpTarget & {
  /**
   * Which of the server's error messages mean that nothing happened. A server reports a crash halfway
   * through a write just as it does a refusal, so by default a write's error leaves its outcome unknown.
   */
  nothingHappened?(message: string): boolean;
};

/** How the official servers refuse a call before its handler runs. */
const NEVER_RAN =
  /^MCP error (-32601\b|-32602: (MCP error -32602: )?(Input validation error|Invalid arguments|Unknown tool|Tool \S+ (not found|disabled)))/;
/** The tool's own timeout is the one that counts. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/**
 * Implements declared tools with an MCP server's tools of the same names. Needs `@modelcontextprotocol/sdk`.
 *
 * @example defineTools(agent, mcp({ command: 'mcp-server-filesystem', args: ['./notes'] }))
 */
export function mcp(options: McpOptions): ToolSource {
  const connection = new McpConnection(options);
  const secrets = new Secrets(
    'url' in options
      ? [...Object.entries(options.headers ?? {}), ...new URL(options.url).searchParams]
      : Object.entries(options.env ?? {}),
  );

  async function call(name: string, args: object, { signal, effect }: ToolContext): Promise<string> {
    const client = await connection.live().catch((error: unknown) => {
      throw new ToolError(`its server cannot be reached: ${secrets.fromError(messageOf(error))}`);
    });
    signal.throwIfAborted();
    const result = await send(client, name, args, signal).catch((error: unknown) => {
      const message = secrets.fromError(messageOf(error));
      throw NEVER_RAN.test(message) ? new ToolError(message) : new Error(message);
    });
    if (!result.isError) return secrets.fromReply(textOf(result));
    const message = secrets.fromError(textOf(result));
    const harmless = effect === 'read' || NEVER_RAN.test(message) || options.nothingHappened?.(message);
    throw harmless ? new ToolError(message) : new Error(message);
  }

  async function check(name: string): Promise<void> {
    const offered = await connection.toolNames().catch((error: unknown) => {
      if (error instanceof UsageError) throw error;
      throw new UsageError(`Cannot reach the MCP server for ${name}: ${secrets.fromError(messageOf(error))}`);
    });
    if (offered.includes(name)) return;
    throw new UsageError(`The MCP server has no tool ${name}. It has: ${offered.join(', ') || 'none'}.`);
  }

  return (name) =>
    Object.assign((args: object, context: ToolContext) => call(name, args, context), {
      open: () => check(name),
      close: () => connection.close(),
    });
}

/** Not `callTool`, which throws the code for bad arguments when it dislikes the result of a call that ran. */
async function send(client: Client, name: string, args: object, signal: AbortSignal): Promise<CallToolResult> {
  const { CallToolResultSchema } = await loadSdk();
  const request = { method: 'tools/call', params: { name, arguments: { ...args } } };
  return client.request(request, CallToolResultSchema, { signal, timeout: NO_TIMEOUT_MS });
}

function textOf({ content, structuredContent }: CallToolResult): string {
  if (content.length === 0 && structuredContent) return JSON.stringify(structuredContent);
  return content
    .map((part) => {
      if (part.type === 'text') return part.text;
      if (part.type === 'resource_link') return part.uri;
      return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
    })
    .join('\n');
}
