import { z } from 'zod';
import { type Duration, toMs } from '../basics/duration.js';
import { transcriptOf } from '../core/question.js';
import type { Completion, DeclaredTool, Message, Wire } from '../format/messages.js';
import { MODEL_ATTEMPTS, type QuestionInput } from '../format/protocol.js';

/** What a model reads in one request. */
export interface RequestContent {
  tools: readonly DeclaredTool[];
  messages: readonly Message[];
}

export interface ModelRequest {
  turn: number;
  /** The model that the run asked for. */
  name: string | undefined;
  /** Set for a rule's `run.askModel`, and for a summary. Such a request is no turn, and `turn` is the run's latest. */
  question?: string | undefined;
  /** Messages have their `native` field only if it is asked for, since no provider may be sent that field. */
  transcript(options?: { native?: boolean }): Promise<RequestContent>;
  signal: AbortSignal;
  /** Set if somebody waits for the reply, as in a chat. */
  attended?: true | undefined;
  /**
   * Present when somebody may watch the reply being written. Call it with each new piece of the reply's text.
   * A model that starts its text over passes a new value as `attempt` from then on.
   */
  onText?: ((text: string, attempt?: unknown) => void) | undefined;
}

export const questionRequest = (input: QuestionInput): Omit<ModelRequest, 'signal'> => ({
  turn: input.turn,
  name: input.model,
  question: input.prompt,
  transcript: async () => transcriptOf(input),
});

/** Made by `liveModel`, `aiSdkModel`, `fallback` or `scriptedModel`, or written by hand. */
export interface Model {
  /** What traces call this model. */
  readonly name?: string | undefined;
  /** Set by `scriptedModel`, so that traces tell a script from a custom model. */
  readonly scripted?: boolean;
  /** For one attempt, from the request to the last byte of the response. */
  readonly timeoutMs: number;
  readonly attempts: number;
  complete(request: ModelRequest): Promise<Completion>;
}

export const isModel = (value: unknown): value is Model =>
  typeof value === 'object' && value !== null && 'complete' in value && typeof value.complete === 'function';

/** The settings that every protocol has. */
export interface ModelSettings {
  temperature?: number | undefined;
  /** The most tokens in one reply, reasoning included. */
  maxTokens?: number | undefined;
  /** For one attempt, the response's body included. Default: 5 minutes. */
  timeout?: Duration | undefined;
  /** For failures that can pass. Default, and the most: 12, which spans about ten minutes. */
  attempts?: number | undefined;
  /** With false, the provider is never asked for a stream, even by a worker that has one. */
  stream?: boolean | undefined;
}

export const SETTING_NAMES = ['temperature', 'maxTokens', 'timeout', 'attempts', 'stream'] as const;

export const settingsSchema = z.object({
  stream: z.boolean().default(true),
  temperature: z.number().nonnegative().optional(),
  maxTokens: z.int().positive().optional(),
  attempts: z.int().min(1).max(MODEL_ATTEMPTS).default(MODEL_ATTEMPTS),
});

export const timeoutOf = ({ timeout = '5m' }: ModelSettings): number => toMs(timeout);

export interface RetryAdvice {
  /** How many attempts this kind of failure is worth in all. Default: as many as the model allows. */
  attempts?: number | undefined;
  waitMs?: number | undefined;
  wire?: Wire | undefined;
  /** The provider has no model of the name that it was given. */
  unknownName?: boolean;
  /** The request is longer than the model's window. */
  tooLong?: boolean;
  /** The request was refused for something that may be in its messages, so it may work without one of them. */
  refused?: boolean;
  /** The same request may work later. Default: true, unless the failure is worth only one attempt. */
  mayPass?: boolean;
}

export class ModelFailure extends Error {
  override name = 'ModelFailure';

  constructor(
    message: string,
    readonly advice: RetryAdvice = {},
  ) {
    super(message);
  }
}

/** A `model.ts` may have loaded another copy of this package, whose class `instanceof` would not recognise. */
export const isModelFailure = (error: unknown): error is ModelFailure =>
  error instanceof Error && error.name === 'ModelFailure' && 'advice' in error;

/** A reply that came back useless was probably paid for, so it is worth fewer attempts than an outage. */
export const BAD_REPLY_ATTEMPTS = 4;

export const badReply = (what: string, wire?: Wire): ModelFailure =>
  new ModelFailure(`The model's response ${what}.`, { attempts: BAD_REPLY_ATTEMPTS, wire });
