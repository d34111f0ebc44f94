import type { JsonSchemaType } from '@modelcontextprotocol/sdk/validation';
import { type ToolContext, ToolError, type ToolSource } from '../activities/toolset.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import { Secrets } from '../models/secrets.js';
import { McpConnection } from './connection.js';
import { textOf } from './result-text.js';
import { loadSdk } from './sdk.js';
import type { McpSession } from './session.js';
import type { McpTarget } from './transport.js';

export type McpOptions = McpTarget & {
  /**
   * Which of the server's error messages mean that nothing happened. A server reports a crash halfway
   * through a write just as it does a refusal, so by default a write's error leaves its outcome unknown.
   */
  nothingHappened?(message: string): boolean;
};

/** The protocol errors with which servers refuse a call before its handler runs. */
const NEVER_RAN =
  /^MCP error (-32601: (?!MCP error)|-3260[12]: (MCP error -3260[12]: )?(Input validation error|Invalid arguments|Unknown tool|Tool \S+ (not found|disabled)))/;
/** The official servers refuse bad arguments with a result that starts like this. */
const BAD_ARGUMENTS = /^(MCP error -32602: )?(Input validation error|Invalid arguments)/;

/**
 * Implements declared tools with an MCP server's tools of the same names. Needs `@modelcontextprotocol/sdk`.
 *
 * @example defineTools(agent, mcp({ command: 'mcp-server-filesystem', args: ['./notes'] }))
 */
export function mcp(options: McpOptions): ToolSource {
  checkTarget(options);
  const connection = new McpConnection(options);
  const secrets = new Secrets(
    'url' in options
      ? [...Object.entries(options.headers ?? {}), ...new URL(options.url).searchParams]
      : Object.entries(options.env ?? {}),
  );

  async function call(name: string, args: object, context: ToolContext): Promise<string> {
    const session = await connection.live(context).catch((error: unknown) => {
      throw new ToolError(`its server cannot be reached: ${secrets.fromError(messageOf(error))}`);
    });
    context.signal.throwIfAborted();
    const result = await session.call(name, args, context).catch((error: unknown) => {
      const message = secrets.fromError(messageOf(error));
      throw NEVER_RAN.test(message) ? new ToolError(message) : new Error(message);
    });
    if (!result.isError) return secrets.fromReply(textOf(result));
    const message = secrets.fromError(textOf(result));
    // A handler that has acted can quote any error, so the text counts only if the server's own schema agrees.
    const refused = BAD_ARGUMENTS.test(message) && (await breaksSchema(session, name, args));
    const harmless = context.effect === 'read' || refused || options.nothingHappened?.(message);
    throw harmless ? new ToolError(message) : new Error(message);
  }

  async function check(name: string): Promise<void> {
    const offered = await connection
      .live()
      .then(async (session) => (await session.listTools()).map((tool) => tool.name))
      .catch((error: unknown) => {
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

function checkTarget(options: McpOptions): void {
  const overStdio = ['command', 'args', 'env', 'cwd', 'nothingHappened'] as const;
  const overHttp = ['url', 'headers', 'nothingHappened'] as const;
  checkOptions<Record<string, unknown>>('mcp', options, [...overStdio, ...overHttp]);
  if (options && 'url' in options) checkOptions('mcp with a `url`', options, overHttp);
  else if (options?.command) checkOptions('mcp with a `command`', options, overStdio);
  else throw new UsageError('mcp needs the `command` that starts a server, or the `url` of one.');
}

/** A schema that cannot be fetched or compiled proves nothing. */
async function breaksSchema(session: McpSession, name: string, args: object): Promise<boolean> {
  try {
    const { AjvJsonSchemaValidator } = await loadSdk();
    const schema = (await session.listTools()).find((tool) => tool.name === name)?.inputSchema ?? {};
    return !new AjvJsonSchemaValidator().getValidator(schema as JsonSchemaType)(args).valid;
  } catch {
    return false;
  }
}
