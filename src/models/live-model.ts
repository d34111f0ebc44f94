import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import type { JsonObject } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';
import { head } from '../format/limits.js';
import { NO_USAGE } from '../format/messages.js';
import { RESPONSE_TOO_LARGE } from './assembly.js';
import { attending } from './attend.js';
import { conclude } from './conclude.js';
import {
  badReply,
  type Model,
  ModelFailure,
  type ModelSettings,
  SETTING_NAMES,
  settingsSchema,
  timeoutOf,
} from './model.js';
import { originOf } from './native.js';
import { type Endpoint, type EndpointOptions, endpointOf } from './openai/endpoint.js';
import { exchange } from './openai/exchange.js';
import { PROTOCOLS } from './openai/protocols.js';
import { Preview } from './preview.js';
import { errorIn, providerFailure } from './provider-failure.js';
import { reminding } from './remind.js';
import { tooLarge } from './reply.js';

export interface LiveModelOptions extends EndpointOptions, ModelSettings {
  /** For runs that name no model. */
  model?: string | undefined;
  /** Chat Completions, which is the default, or the Responses API, which OpenAI's own models work best with. */
  api?: 'chat' | 'responses' | undefined;
  /** More fields for the request's body. They are recorded, so keep secrets in `headers`. */
  body?: JsonObject | undefined;
}

const optionsSchema = settingsSchema.extend({
  api: z.enum(['chat', 'responses']).default('chat'),
  body: z.record(z.string(), z.json()).default({}),
});

/**
 * A model behind OpenAI's API, or one that is compatible with it. Temporal owns its retries.
 *
 * @example liveModel({ api: 'responses', model: 'gpt-5-mini' })
 */
export function liveModel(options: LiveModelOptions = {}): Model {
  checkOptions('liveModel', options, ['model', 'api', 'baseUrl', 'apiKey', 'headers', 'body', ...SETTING_NAMES]);
  return modelAt(endpointOf(options), options);
}

export function modelAt(endpoint: Endpoint, options: Omit<LiveModelOptions, keyof EndpointOptions>): Model {
  const { api, temperature, maxTokens, attempts, stream, body } = parseOrRefuse(
    'A model setting',
    optionsSchema,
    options,
  );
  const protocol = PROTOCOLS[api];
  const taken = protocol.ownFields.find((field) => field in body);
  if (taken) throw new UsageError(`The extra body may not set "${taken}".`);
  const settings = {
    ...(temperature !== undefined && { temperature }),
    ...protocol.params(endpoint, maxTokens),
    ...body,
  };

  return {
    name: options.model,
    timeoutMs: timeoutOf(options),
    attempts,
    complete: attending(
      options,
      reminding(async ({ turn, name = options.model, signal, onText, onProgress, ...request }) => {
        if (!name) {
          throw new ModelFailure('No model is named. Give --model to the run or to its worker.', { attempts: 1 });
        }
        const transcript = await request.transcript({ native: true });
        const origin = originOf(api, endpoint.baseUrl, name);
        const preview = stream && onText ? new Preview(onText, transcript, endpoint, origin) : undefined;
        const params = { model: name, stream: Boolean(preview), ...(preview && protocol.streamParams), ...settings };
        const body = protocol.body(params, transcript, { origin, url: endpoint.baseUrl });
        const { wire, response } = await exchange(endpoint, protocol, {
          about: { params, api, origin },
          body,
          signal,
          preview,
          onProgress,
        });
        if (wire.response.status >= 300 || (response && errorIn(response))) throw providerFailure(wire);
        if (!response) return { ...tooLarge(RESPONSE_TOO_LARGE, NO_USAGE), wire, model: name };
        const reply = protocol.read(response, params);
        if (!reply) throw badReply(`holds no reply: ${head(wire.response.body.trim(), 200) || 'it is empty'}`, wire);
        const completion = conclude(reply, { ...transcript, turn, origin, wire, secrets: endpoint.secrets });
        if (!completion.unusable) preview?.finish();
        return { ...completion, model: name };
      }),
    ),
  };
}
