// An agent's tools in the shape that the AI SDK takes, with no dependency on that SDK.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { type Agent, checkAgent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { asStored, type JsonObject } from '../basics/json.js';
import { requireOptions } from '../basics/options.js';
import { checkUnchecked } from '../core/gate.js';
import { contentOf } from '../core/gate-calls.js';
import { checkContext } from '../core/input.js';
import { isOffered } from '../core/offered.js';
import type { AgentClient } from './agent-client.js';
import type { CallOptions } from './call.js';
import { type LoopMessage, saidSinceLastCall } from './said.js';
import { checkId } from './start.js';

/** As for `agents.call`, less what the SDK gives for each call. The context also decides which tools are offered. */
export type GatedToolsOptions<Context = unknown> = Omit<
  CallOptions<Context>,
  'tool' | 'args' | 'callId' | 'said' | 'signal'
> &
  (undefined extends Context ? unknown : { context: Context });

export interface GatedTool {
  description: string;
  /** A Standard Schema that shows the model the tool's JSON Schema, and leaves checking to the gate. */
  inputSchema: {
    '~standard': {
      version: 1;
      vendor: string;
      validate(value: unknown): { value: unknown };
      jsonSchema: { input(): JsonObject; output(): JsonObject };
    };
  };
  /** Gives the text that the model should read, whether the call ran, was refused or waits. */
  execute(
    args: unknown,
    step: { toolCallId: string; messages: readonly LoopMessage[]; abortSignal?: AbortSignal | undefined },
  ): Promise<string>;
}

const OPTIONS = ['id', 'unchecked', 'timeout', 'context', 'user', 'tenant', 'model', 'onVeto', 'idle'] as const;

const digest = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('base64url');

/** The SDK hands on what a schema returns, so the tool's own would drop unknown arguments before the gate saw them. */
function unchanging(parameters: JsonObject): GatedTool['inputSchema'] {
  // The SDK changes the schema that it is given.
  const copy = () => structuredClone(parameters);
  const jsonSchema = { input: copy, output: copy };
  return { '~standard': { version: 1, vendor: 'loop-veto', validate: (value) => ({ value }), jsonSchema } };
}

/**
 * The agent's offered tools, for the `tools` of `generateText` or `streamText`. Each call goes through the run `id`.
 * Text that the model writes beside a call reaches the rules only with the next step. A `GateError` reaches the model
 * as a tool error, and if it tries again through the same tools, the call acts at most once.
 *
 * @example generateText({ model, prompt, tools: gatedTools(agents, refunds, { id: chatId, context }) })
 */
export function gatedTools<Schema extends z.ZodType>(
  agents: AgentClient,
  agent: Agent<Tools, Schema>,
  options: NoInfer<GatedToolsOptions<z.input<Schema>>>,
): Record<string, GatedTool> {
  if (typeof agents?.call !== 'function') throw new UsageError('gatedTools takes an AgentClient first.');
  checkAgent('gatedTools', agent);
  requireOptions('gatedTools', options, [...OPTIONS, 'rollover', 'taskQueue']);
  checkId(options.id);
  checkUnchecked(agent, options.unchecked);
  const context = checkContext(agent, options.context);
  /** For each recent step, the call that carries its messages. */
  const carriers = new LRUCache<string, Promise<string>>({ max: 100 });
  /** The ids of calls that ended in an error and may still run. A model that tries one again gives it a new id. */
  const unanswered = new Map<string, string>();

  async function send(call: Pick<CallOptions, 'tool' | 'said' | 'signal'> & { args: unknown; callId: string }) {
    const content = contentOf({ tool: call.tool, args: asStored(call.args ?? {}) });
    const callId = unanswered.get(content) ?? call.callId;
    try {
      const { text } = await agents.call(agent, { ...options, ...call, callId });
      unanswered.delete(content);
      return text;
    } catch (error) {
      unanswered.set(content, callId);
      throw error;
    }
  }

  const executor =
    (tool: string): GatedTool['execute'] =>
    async (args, { toolCallId, messages, abortSignal: signal }) => {
      const step = digest(messages);
      // Some providers use the same ids in every step.
      const call = { tool, args, signal, callId: digest([step, toolCallId, tool, args]) };
      const carrier = carriers.get(step);
      if (carrier) {
        await carrier.catch((cause: unknown) => {
          throw new Error(`This call was not sent, because the one before it failed: ${messageOf(cause)}`, { cause });
        });
        return send(call);
      }
      const sent = send({ ...call, said: saidSinceLastCall(messages, agent.tools) });
      carriers.set(step, sent);
      sent.catch(() => carriers.delete(step));
      return sent;
    };

  return Object.fromEntries(
    agent.declared
      .filter((tool) => isOffered(agent.tools[tool.function.name], context))
      .map(({ function: { name, description, parameters } }) => [
        name,
        { description, inputSchema: unchanging(parameters), execute: executor(name) },
      ]),
  );
}
