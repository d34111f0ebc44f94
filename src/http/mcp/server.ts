import type {
  CallToolRequestParams,
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  Server,
  ServerContext,
} from '@modelcontextprotocol/server';
import type { Agent } from '../../api/define-agent.js';
import { type UsageCode, UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';
import type { CallOptions, CallResult } from '../../client/call.js';
import { GateError } from '../../client/call-attempt.js';
import { answerTo, askUser, showsForms } from './confirmation.js';
import { listTools } from './listing.js';
import type { ServerSdk } from './sdk.js';

/** The gated run that a client's calls go to. Nothing in it comes from the client. */
export interface Gate {
  agents: AgentClient;
  agent: Agent;
  run: Omit<CallOptions, 'tool' | 'args' | 'callId' | 'said' | 'signal'> & { user: string };
  onError(error: unknown): void;
}

/** Clients give up after a minute. One that was told "waiting" before that gets the outcome when it calls again. */
const TIMEOUT = '40s';

const REFUSALS: Partial<Record<UsageCode, string>> = {
  closed: 'This session is closed, so the call did not run. No further call will.',
  too_large: 'The arguments are too large, so the call did not run.',
  busy: 'This session is busy, so the call did not run. Try again in a moment.',
};
const BROKEN = "The gate failed, and cannot say whether the call ran. The server's log has the cause.";

const resultOf = (text: string, isError: boolean): CallToolResult => ({ content: [{ type: 'text', text }], isError });

/** An error's own text may hold the context, or speak of options that a client does not have. */
function explain(error: unknown, { onError }: Gate): string {
  const refusal = error instanceof UsageError && error.code && REFUSALS[error.code];
  if (refusal) return refusal;
  onError(error);
  if (!(error instanceof GateError)) return BROKEN;
  const fate = error.mayStillRun
    ? 'may still run, so find out whether it did before you make it again'
    : 'did not run, and will not';
  return `Temporal or its workers cannot be reached. The call ${fate}.`;
}

/** A client that leaves cancels nothing. The run keeps the call's outcome, for when the client makes it again. */
const leavingOf = ({ mcpReq, http }: ServerContext): AbortSignal =>
  http?.req ? AbortSignal.any([mcpReq.signal, http.req.signal]) : mcpReq.signal;

/** If a request no longer waits, its call says what became of it. */
function ignoreClosed(error: unknown): void {
  if (!(error instanceof UsageError && error.code === 'closed')) throw error;
}

/**
 * A call that needs the user's answer comes here twice, and the second time with its `callId` as the request's state.
 * That state needs no signature: it is looked up only in the client's own run, and must fit the arguments.
 */
async function callTool(
  sdk: ServerSdk,
  { agents, agent, run }: Gate,
  { name: tool, arguments: args = {} }: CallToolRequestParams,
  context: ServerContext,
  canAsk: boolean,
): Promise<CallToolResult | InputRequiredResult> {
  const signal = leavingOf(context);
  const call = (callId: string | undefined): Promise<CallResult> =>
    agents.call(agent, { ...run, timeout: run.timeout ?? TIMEOUT, tool, args, callId, signal });

  let result = await call(context.mcpReq.requestState<string>());
  let answered: string | undefined;
  while (canAsk && result.request?.from === 'user' && result.request.id !== answered) {
    const { request, callId } = result;
    const answer = answerTo(sdk, request, context);
    if (answer === 'unasked') return askUser(sdk, request, callId);
    if (answer === 'dismissed') break;
    await agents[answer](request.id, { by: run.user }).catch(ignoreClosed);
    answered = request.id;
    result = await call(callId);
  }
  return resultOf(result.text, result.status !== 'done');
}

/** An MCP server of an agent's tools, for either revision. `gateNow` is asked at each request. */
export function gateServer(sdk: ServerSdk, gateNow: () => Gate): Server {
  // The SDK's higher-level server would check arguments itself, and the run would never record those calls.
  const server = new sdk.Server({ name: gateNow().agent.name, version: '1' }, { capabilities: { tools: {} } });

  server.setRequestHandler('tools/list', () => {
    const { agent, run, onError } = gateNow();
    try {
      return { tools: listTools(agent, run.context) };
    } catch (error) {
      onError(error);
      throw new Error("The tools cannot be listed. The server's log has the cause.");
    }
  });

  server.setRequestHandler('tools/call', ({ params }, context) => {
    const gate = gateNow();
    // From revision 2026-07-28 on, each request says what its client can do.
    const declared: ClientCapabilities | undefined =
      Reflect.get(context.mcpReq.envelope ?? {}, sdk.CLIENT_CAPABILITIES_META_KEY) ?? server.getClientCapabilities();
    return callTool(sdk, gate, params, context, showsForms(declared)).catch((error: unknown) =>
      resultOf(leavingOf(context).aborted ? 'The call goes on without its client.' : explain(error, gate), true),
    );
  });
  return server;
}
