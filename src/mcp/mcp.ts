import type { JsonSchemaType } from '@modelcontextprotocol/client';
import { type ToolContext, ToolError, type ToolSource } from '../activities/toolset.js';
import { messageOf, UsageError } from '../basics/errors.js';
import type { McpConnection } from './connection.js';
import { envelopeOf } from './envelope.js';
import { describeError, isRefusal, statusOf, TOO_MANY_REQUESTS } from './errors.js';
import { checkMcpOptions, type McpOptions } from './options.js';
import { McpPool } from './pool.js';
import { textOf } from './result-text.js';
import { loadSdk } from './sdk.js';
import type { McpSession } from './session.js';

/** The official servers refuse bad arguments with a result that starts like this. */
const BAD_ARGUMENTS = /^(MCP error -32602: )?(Input validation error|Invalid arguments)/;

/**
 * Implements declared tools with an MCP server's tools of the same names. It needs the optional dependency
 * `@modelcontextprotocol/client`. The server is pinged before each call, and replaced if it has exited, or is idle and
 * silent for 10 seconds. One that is silent during a call is left running: reads wait for it, and other calls fail.
 * A stopping worker lets its calls finish before it stops the server.
 *
 * @example defineTools(agent, mcp({ command: 'mcp-server-filesystem', args: ['./notes'] }))
 */
export function mcp<Context = unknown>(options: McpOptions<Context>): ToolSource<Context> {
  checkMcpOptions(options);
  const pool = new McpPool();

  async function call(name: string, args: object, context: ToolContext<Context>): Promise<string> {
    const [sdk, envelope] = await Promise.all([loadSdk(), envelopeOf(options, context)]).catch((error: unknown) => {
      throw new ToolError(`the call was not sent: ${messageOf(error)}`);
    });
    const { target, meta, secrets } = envelope;
    return pool.use(target, async (connection) => {
      const { session, tool } = await reach(connection, name, context).catch((error: unknown) => {
        throw new ToolError(`its server cannot be reached: ${secrets.fromError(describeError(sdk, error))}`);
      });
      context.signal.throwIfAborted();
      const result = await session.call(tool, args, meta, context).catch((error: unknown) => {
        const message = secrets.fromError(describeError(sdk, error));
        // A `ToolError` is final, and a read that was asked to slow down should use its other attempts.
        const mayPass = context.effect === 'read' && statusOf(sdk, error) === TOO_MANY_REQUESTS;
        throw isRefusal(sdk, error) && !mayPass ? new ToolError(message) : new Error(message);
      });
      if (!result.isError) return secrets.fromReply(textOf(result));
      const message = secrets.fromError(textOf(result));
      // A handler that has acted can quote any error, so the text counts only if the server's own schema agrees.
      const refused = BAD_ARGUMENTS.test(message) && (await breaksSchema(session, name, args));
      const harmless = context.effect === 'read' || refused || options.nothingHappened?.(message);
      throw harmless ? new ToolError(message) : new Error(message);
    });
  }

  async function check(name: string): Promise<void> {
    const sdk = await loadSdk();
    // With no run there are no headers, and the server would refuse the worker or show it other tools.
    if ('url' in options && typeof options.headers === 'function') return;
    const { target, secrets } = await envelopeOf(options);
    const offered = await pool
      .use(target, async (connection) => (await connection.live()).listTools(name))
      .catch((error: unknown) => {
        throw new UsageError(
          `Cannot reach the MCP server for ${name}: ${secrets.fromError(describeError(sdk, error))}`,
        );
      });
    if (offered.has(name)) return;
    throw new UsageError(`The MCP server has no tool ${name}. It has: ${[...offered.keys()].join(', ') || 'none'}.`);
  }

  return (name) =>
    Object.assign((args: object, context: ToolContext<Context>) => call(name, args, context), {
      open: () => check(name),
      close: () => pool.close(),
    });
}

/** All that comes before a call is sent, so that a failure here means that nothing happened. */
async function reach(connection: McpConnection, name: string, context: ToolContext) {
  const session = await connection.live(context);
  return { session, tool: await session.definitionOf(name) };
}

/** A schema that cannot be fetched or compiled proves nothing. */
async function breaksSchema(session: McpSession, name: string, args: object): Promise<boolean> {
  try {
    const schema = (await session.listTools(name)).get(name)?.inputSchema ?? {};
    const { AjvJsonSchemaValidator } = await import('@modelcontextprotocol/client/validators/ajv');
    return !new AjvJsonSchemaValidator().getValidator(schema as JsonSchemaType)(args).valid;
  } catch {
    return false;
  }
}
