import type { Completion, DeclaredTool, Message, Wire } from '../format/messages.js';

export interface ModelRequest {
  turn: number;
  /** The model that the run asked for. */
  name: string | undefined;
  transcript(): Promise<{ tools: readonly DeclaredTool[]; messages: readonly Message[] }>;
  signal: AbortSignal;
}

/** Made by `liveModel` or `scriptedModel`. */
export interface Model {
  /** For one attempt, from the request to the last byte of the response. */
  readonly timeoutMs: number;
  readonly attempts: number;
  complete(request: ModelRequest): Promise<Completion>;
}

export interface RetryAdvice {
  /** How many attempts this kind of failure is worth in all. Default: as many as the model allows. */
  attempts?: number | undefined;
  waitMs?: number | undefined;
  wire?: Wire | undefined;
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
