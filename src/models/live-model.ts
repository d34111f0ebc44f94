import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import type { JsonObject } from '../basics/json.js';
import { LIMITS } from '../format/limits.js';
import { chatRequest, NO_USAGE } from '../format/messages.js';
import { MODEL_ATTEMPTS } from '../format/protocol.js';
import { type Model, ModelFailure } from './model.js';
import { type EndpointOptions, endpointOf } from './openai/endpoint.js';
import { exchange } from './openai/exchange.js';
import { readResponse } from './provider-failure.js';
import { tooLarge } from './reply.js';

export interface LiveModelOptions extends EndpointOptions {
  /** For runs that name no model. */
  model?: string | undefined;
  temperature?: number | undefined;
  /** Sent as `max_completion_tokens` to OpenAI, and as `max_tokens` to every other endpoint. */
  maxTokens?: number | undefined;
  /** More fields for the request's body. They are recorded, so keep secrets in `headers`. */
  body?: JsonObject | undefined;
  /** For one attempt, the response's body included. Default: 5 minutes. */
  timeout?: Duration | undefined;
  /** For failures that can pass. Default, and the most: 12, which spans about ten minutes. */
  attempts?: number | undefined;
}

const settingsSchema = z.object({
  temperature: z.number().nonnegative().optional(),
  maxTokens: z.int().positive().optional(),
  attempts: z.int().min(1).max(MODEL_ATTEMPTS).default(MODEL_ATTEMPTS),
  body: z.record(z.string(), z.json()).default({}),
});
const OWN_FIELDS = ['messages', 'tools', 'model', 'stream'];

/** A model behind an OpenAI-compatible Chat Completions endpoint. Temporal owns its retries. */
export function liveModel(options: LiveModelOptions = {}): Model {
  const endpoint = endpointOf(options);
  const { temperature, maxTokens, attempts, body } = parseOrRefuse('A model setting', settingsSchema, options);
  const taken = OWN_FIELDS.find((field) => field in body);
  if (taken) throw new UsageError(`The extra body may not set "${taken}".`);
  const tokenLimit = new URL(endpoint.baseUrl).hostname === 'api.openai.com' ? 'max_completion_tokens' : 'max_tokens';
  const settings = {
    ...(temperature !== undefined && { temperature }),
    ...(maxTokens !== undefined && { [tokenLimit]: maxTokens }),
    ...body,
  };

  return {
    timeoutMs: toMs(options.timeout ?? '5m'),
    attempts,
    async complete({ turn, name = options.model, transcript, signal }) {
      if (!name) {
        throw new ModelFailure('No model is named. Give --model to the run or to its worker.', { attempts: 1 });
      }
      const { messages, tools } = await transcript();
      const params = { model: name, stream: false, ...settings };
      const { wire, whole } = await exchange(endpoint, { params, body: chatRequest(params, messages, tools), signal });
      if (whole || wire.response.status >= 300) return readResponse(wire, { turn, earlier: messages });
      return { ...tooLarge(`the response is over the limit of ${LIMITS.responseBytes / 1024} KB`, NO_USAGE), wire };
    },
  };
}
