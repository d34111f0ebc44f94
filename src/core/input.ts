import { z } from 'zod';
import { type Agent, onVetoSchema } from '../api/define-agent.js';
import { modelName } from '../api/names.js';
import { parseOrRefuse, validate } from '../api/schema.js';
import { type Duration, toMs } from '../basics/duration.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { deepFreeze, isObject, type Json, orRefuseAsJson } from '../basics/json.js';
import type { Fact, FactOf, Rollover } from '../format/facts.js';
import { isFact } from '../format/facts.js';
import { cut, LIMITS, oversized } from '../format/limits.js';
import type { Attachment } from '../format/messages.js';
import type { OnVeto } from '../format/terms.js';
import { startedWith } from '../format/versions.js';
import { isOffered } from './offered.js';
import { closing, type Scopes } from './scopes/scope.js';

/** The argument of an agent's workflow. `context` is required if the agent's schema requires it. */
export type RunInput<Context = unknown> = {
  prompt: string;
  /** Files for the model to read with the prompt. */
  attachments?: readonly Attachment[] | undefined;
  /** For whom the run acts. They can confirm and withdraw its requests, and approve no other. */
  user?: string | undefined;
  /** Whose run it is. A client from `forTenant` sets it. */
  tenant?: string | undefined;
  /** The model's name, in place of the worker's default. */
  model?: string | undefined;
  onVeto?: OnVeto | undefined;
  maxTurns?: number | undefined;
  /** Makes the run a conversation, as `chat` does, which stays open this long after each exchange. */
  idle?: Duration | undefined;
  /**
   * Continues as a new execution before replaying the run gets slow. `afterEvents` sets that point, which is otherwise
   * 1,000 events of history. Default: true for a conversation and for an agent with `compact`.
   */
  rollover?: Rollover | undefined;
} & (undefined extends Context ? { context?: Context } : { context: Context });

const userText = z.string().regex(/\S/, 'must not be empty');

const attachments = z
  .array(
    z.strictObject({
      url: z
        .string()
        .refine(
          (url) => /^(https?:\/\/|gs:\/\/|s3:\/\/|data:[^,]*;base64,)/.test(url) && URL.canParse(url),
          'must be an http, https, gs or s3 URL, or a base64 data URL',
        ),
      mediaType: z.string().regex(/^[\w.+-]+\/[\w.+-]+$/, 'must be a media type such as image/png'),
    }),
  )
  .optional()
  .transform((list) => (list?.length ? list : undefined));

const messageId = z.string().min(1).max(200).optional();
/** The name of a user or a tenant. */
export const ownerName = z.string().max(200).regex(/\S/, 'must not be empty');
const utterance = z.strictObject({ role: z.enum(['user', 'assistant']), text: userText });

const inputSchema = z.strictObject({
  // What `chat` adds to the input of a conversation that it begins.
  chat: z.strictObject({ messageId, history: z.array(utterance).max(LIMITS.recalledMessages).optional() }).optional(),
  prompt: userText,
  attachments,
  context: z.unknown().optional(),
  user: ownerName.optional(),
  tenant: ownerName.optional(),
  model: modelName.optional(),
  onVeto: onVetoSchema.optional(),
  maxTurns: z.int().positive().optional(),
  idle: z.union([z.string(), z.number()]).optional(),
  // An execution must have room for a step, or it would only ever roll over.
  rollover: z.union([z.boolean(), z.strictObject({ afterEvents: z.int().min(20).max(40_000) })]).optional(),
});

/** A gated run begins with nothing said. */
const gateSchema = inputSchema.extend({ gate: z.literal(true), prompt: z.undefined().optional() });

function refuseOversized(what: string, value: unknown, bytes: number): void {
  const problem = orRefuseAsJson(what, () => oversized(what, value, bytes));
  if (problem) throw new UsageError(`${problem}.`, { code: 'too_large' });
}

/** A user's message. One with nothing but text may be given as a string. */
export interface UserMessage {
  text: string;
  /** Files for the model to read with the message. */
  attachments?: readonly Attachment[] | undefined;
  /** A message with an id that the run has seen gives the first one's result, or is tried again if that failed. */
  messageId?: string | undefined;
}

const messageSchema = z.strictObject({ text: userText, attachments, messageId });

function refuseLongMessage(what: string, { text, attachments }: Partial<Record<keyof UserMessage, unknown>>): void {
  if (attachments) refuseOversized(`${what} with its attachments`, [text, attachments], LIMITS.promptBytes);
  else refuseOversized(what, text, LIMITS.promptBytes);
}

export function checkMessage(given: unknown): z.output<typeof messageSchema> {
  refuseLongMessage('The message', isObject(given) ? given : { text: given });
  if (isObject(given)) return parseOrRefuse('The message', messageSchema, given);
  return { text: parseOrRefuse('The message', userText, given), attachments: undefined };
}

export const said = ({ text, attachments, messageId }: z.output<typeof messageSchema>): FactOf<'said'> => ({
  type: 'said',
  text,
  ...(messageId && { id: messageId }),
  ...(attachments && { attachments }),
});

/** What a message means that is sent again after its exchange. Undefined unless that failed, or ran out of tokens. */
export function saidAgain({ run, exchange }: Scopes, number: number, message: FactOf<'said'>): Fact | undefined {
  const outcome = exchange.number === number && !run.outcome ? exchange.outcome : null;
  const retry = outcome && 'retry' in outcome ? outcome.retry : undefined;
  if (retry?.unheard) return { ...message, again: true };
  return retry || outcome?.ended === 'failed' ? { type: 'retried', id: message.id ?? '' } : undefined;
}

/** The checks that need no agent, which a client makes before it starts a run. */
export function checkInput(input: unknown) {
  const schema = isObject(input) && input.gate ? gateSchema : inputSchema;
  const { idle, ...parsed } = parseOrRefuse("The run's input", schema, input);
  refuseLongMessage('The prompt', { text: parsed.prompt, attachments: parsed.attachments });
  refuseOversized('The history', parsed.chat?.history, LIMITS.promptBytes);
  refuseOversized('The context', parsed.context, LIMITS.contextBytes);
  return { idleMs: idle === undefined ? undefined : toMs(idle), ...parsed };
}

/** The same checks, of what a later message says about who sends it. */
export function checkSender(user: unknown, context: unknown): void {
  parseOrRefuse('The user', ownerName.optional(), user);
  refuseOversized('The context', context, LIMITS.contextBytes);
}

export function checkContext(agent: Agent, context: unknown): Json {
  if (!agent.context) {
    if (context === undefined) return null;
    throw new UsageError(`Agent ${agent.name} takes no context. Declare a \`context\` schema, or pass none.`);
  }
  const parsed = validate(agent.context, context);
  if (parsed.ok) return parsed.value;
  throw new UsageError(`The context does not fit agent ${agent.name}: ${parsed.problem}`);
}

/** A message's new context as the schema reads it. One that a deploy has made invalid fails its exchange. */
export function withCheckedContext(agent: Agent, fact: Fact): Fact[] {
  if (!isFact(fact, ['said', 'called']) || fact.context === undefined) return [fact];
  const { context, ...message } = fact;
  try {
    return [{ ...message, context: checkContext(agent, context) }];
  } catch (error) {
    return [message, closing('exchange', { ended: 'failed', error: 'InvalidInput', reason: cut(messageOf(error)) })];
  }
}

function instructionsOf(agent: Agent, context: Json): string {
  if (!agent.instructionsFor) return agent.instructions;
  const made = parseOrRefuse('What `instructions` returned', z.string(), agent.instructionsFor(context ?? undefined));
  refuseOversized('The text of instructions and tools', [made, agent.declared], LIMITS.promptBytes);
  return made;
}

export const refusedInput = (reason: string): Fact[] => [
  closing('run', { ended: 'failed', error: 'InvalidInput', reason: cut(reason) }),
];

/** The first facts of a run. */
export function opening(agent: Agent, input: unknown, now: number, runKey?: string): Fact[] {
  try {
    const { prompt, attachments, chat, context: given, maxTurns = agent.maxTurns, ...options } = checkInput(input);
    const context = deepFreeze(checkContext(agent, given));
    if (prompt === undefined)
      return [
        startedWith({ context, ...options, instructions: '', tools: [], maxTurns, startedAt: now, runKey, chat: true }),
      ];
    const offered = agent.declared.filter((tool) => isOffered(agent.tools[tool.function.name], context));
    const delegations = [...(agent.subagents?.values() ?? [])].map(({ tool }) => tool);
    const tools = [...offered, ...delegations, ...(agent.output ? [agent.output.tool] : [])];
    const answerTool = agent.output?.tool.function.name;
    const pinned = {
      instructions: instructionsOf(agent, context),
      tools,
      maxTurns,
      startedAt: now,
      runKey,
      answerTool,
      subagents: delegations.length > 0 ? delegations.map((tool) => tool.function.name) : undefined,
    };
    const started = startedWith({ context, ...pinned, ...options, chat: options.idleMs ? true : undefined });
    const first = said({ text: prompt, attachments, messageId: chat?.messageId });
    if (!chat?.history?.length) return [started, first];
    return [started, { type: 'recalled', messages: chat.history }, { ...first, unscreened: true }];
  } catch (error) {
    return refusedInput(messageOf(error));
  }
}
