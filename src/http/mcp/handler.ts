import { hash } from 'node:crypto';
import { z } from 'zod';
import type { Agent } from '../../api/define-agent.js';
import type { Tools } from '../../api/hook.js';
import { toMs } from '../../basics/duration.js';
import { describeIssues, UsageError } from '../../basics/errors.js';
import { requireOptions } from '../../basics/options.js';
import type { AgentClient } from '../../client/agent-client.js';
import { nameOf } from '../../client/arguments.js';
import type { CallOptions } from '../../client/call.js';
import { checkUnchecked } from '../../core/gate.js';
import { checkInput } from '../../core/input.js';
import { readBody } from '../body.js';
import { loadServerSdk } from './sdk.js';
import { type Gate, gateServer } from './server.js';
import { Sessions } from './sessions.js';

export interface McpUser<Context = unknown> {
  /** Names one user for good. */
  user: string;
  /** Names the user's run, and so what a limit for each run covers. Do not let the client choose it. */
  session: string;
  /** The tenant whose user this is. The same name in two tenants is two people. */
  tenant?: string | undefined;
  /** The run's context. A changed one applies from the next call on. */
  context?: Context | undefined;
}

const RUN_OPTIONS = ['unchecked', 'timeout', 'taskQueue', 'idle', 'model', 'onVeto', 'rollover'] as const;

/** `timeout` is how long a call may take before its result says that it waits. Here its default is 40 seconds. */
export interface McpHandlerOptions<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
> extends Pick<CallOptions, (typeof RUN_OPTIONS)[number]> {
  agents: AgentClient;
  /** The agent itself, since its tools' schemas are served. */
  agent: Agent<T, Schema, Output>;
  /** Says who sent a request, or gives null to refuse it. It must leave the body unread. */
  authorize(
    request: Request,
  ): McpUser<NoInfer<z.input<Schema>>> | null | Promise<McpUser<NoInfer<z.input<Schema>>> | null>;
  /** Default: 1 MB. */
  maxBodyBytes?: number | undefined;
  /** The host names of web pages that may send requests. Other clients name no origin. Default: this machine's. */
  allowedOrigins?: readonly string[] | undefined;
  /** Gets each error whose cause the client is not told, and each outage. Default: `console.error`. */
  onError?(error: unknown): void;
}

const MAX_BODY_BYTES = 1024 * 1024;
const [PARSE_ERROR, SERVER_ERROR] = [-32700, -32000];

/** All users with a missing name would share one run, and so would all sessions and tenants. */
const text = z.string().min(1);
const userSchema = z.object({ user: text, session: text, tenant: text.optional(), context: z.unknown().optional() });

/** The id of the run behind a user's session, for `trace` and the other methods of `AgentClient`. */
export function mcpRunId(agent: { name: string } | string, user: string, session: string, tenant?: string): string {
  const name = nameOf(typeof agent === 'string' ? agent : agent?.name);
  return `mcp-${hash('sha256', JSON.stringify([name, user, session, tenant ?? null]))}`;
}

const refusal = (status: number, message: string, { code = SERVER_ERROR, headers = {} } = {}) =>
  Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status, headers });

/**
 * Serves an agent's tools to MCP clients over streamable HTTP. Each call passes the agent's hooks, in a gated run.
 * A call that is not `done` gives an `isError` result that says why. The handler needs the optional dependency
 * `@modelcontextprotocol/server`.
 *
 * @example mcpHandler({ agents, agent, authorize: async (request) => userAndSessionOf(request) })
 */
export function mcpHandler<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
>(options: McpHandlerOptions<T, Schema, Output>): (request: Request) => Promise<Response>;
export function mcpHandler(options: McpHandlerOptions): (request: Request) => Promise<Response> {
  requireOptions('mcpHandler', options, [
    ...(['agents', 'agent', 'authorize', 'maxBodyBytes', 'allowedOrigins', 'onError'] as const),
    ...RUN_OPTIONS,
  ]);
  const {
    agents,
    agent,
    authorize,
    maxBodyBytes = MAX_BODY_BYTES,
    allowedOrigins,
    onError = console.error,
    ...run
  } = options;
  if (typeof authorize !== 'function') {
    throw new UsageError(
      'mcpHandler needs `authorize`: a function from a request to { user, session, tenant?, context? } or null.',
    );
  }
  if (!agent?.declared) throw new UsageError('mcpHandler needs the `agent` that agent.ts exports, and not its name.');
  if (!(maxBodyBytes > 0)) throw new UsageError('`maxBodyBytes` must be a positive number.');
  // A wrong option shows when the server starts, and not at a client's first call.
  const { unchecked, timeout, taskQueue, ...settings } = run;
  checkUnchecked(agent, unchecked);
  checkInput({ ...settings, prompt: '.' });
  if (timeout !== undefined) toMs(timeout);
  const sessions = new Sessions();

  function gateOf(given: McpUser): Gate {
    const parsed = userSchema.safeParse(given);
    if (!parsed.success) throw new UsageError(`What \`authorize\` gave does not fit: ${describeIssues(parsed.error)}`);
    const { user, session, tenant = agents.tenant ?? undefined, context } = parsed.data;
    const id = mcpRunId(agent, user, session, tenant);
    return { agents: agents.forTenant(tenant ?? null), agent, run: { ...run, id, user, context }, onError };
  }

  async function handle(request: Request): Promise<Response> {
    const sdk = await loadServerSdk();
    const foreign = sdk.originValidationResponse(request, [...(allowedOrigins ?? sdk.localhostAllowedOrigins())]);
    if (foreign) return foreign;
    const signedIn = await authorize(request);
    if (!signedIn) return refusal(401, 'Sign in to use these tools.', { headers: { 'www-authenticate': 'Bearer' } });
    const gate = gateOf(signedIn);

    const body = await readBody(request, maxBodyBytes);
    if (body === undefined) return refusal(413, `The body is longer than ${maxBodyBytes} bytes.`);
    let parsedBody: unknown;
    try {
      if (request.method === 'POST') parsedBody = JSON.parse(body);
    } catch {
      return refusal(400, 'The body is not JSON.', { code: PARSE_ERROR });
    }
    return (
      (await sessions.serve(sdk, gate, request, parsedBody)) ??
      sdk.createMcpHandler(() => gateServer(sdk, () => gate)).fetch(request, { parsedBody })
    );
  }

  return (request) =>
    handle(request).catch((error: unknown) => {
      onError(error);
      return refusal(500, 'Something went wrong, and no call was made.');
    });
}
