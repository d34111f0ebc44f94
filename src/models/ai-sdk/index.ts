import { parseOrRefuse } from '../../api/schema.js';
import { messageOf, UsageError } from '../../basics/errors.js';
import { asStored, type JsonObject } from '../../basics/json.js';
import { checkOptions } from '../../basics/options.js';
import { NO_USAGE } from '../../format/messages.js';
import { RESPONSE_TOO_LARGE } from '../assembly.js';
import { attending } from '../attend.js';
import { conclude } from '../conclude.js';
import { type Model, ModelFailure, type ModelSettings, SETTING_NAMES, settingsSchema, timeoutOf } from '../model.js';
import { originOf } from '../native.js';
import { Preview } from '../preview.js';
import { reminding } from '../remind.js';
import { tooLarge } from '../reply.js';
import { generated, streamed } from './ask.js';
import { Observer } from './observer.js';
import { type AiSdkLanguageModel, callOptionsOf } from './request.js';
import { readResult } from './response.js';

export type { AiSdkLanguageModel };

export interface AiSdkModelOptions extends ModelSettings {
  /** Asks Anthropic and Bedrock to cache the prompt. OpenAI and Google cache without being asked. */
  cache?: boolean | undefined;
  /** The provider's own settings, as the AI SDK takes them. They are recorded, so keep secrets out. */
  providerOptions?: Record<string, JsonObject> | undefined;
  /** Makes the model for a run or a rule that names another, such as `anthropic`. */
  provider?: ((name: string) => AiSdkLanguageModel) | undefined;
}

function checked(model: AiSdkLanguageModel): AiSdkLanguageModel {
  const version: unknown = model?.specificationVersion;
  if ((version === 'v3' || version === 'v4') && typeof model.doGenerate === 'function') return model;
  throw new UsageError(
    "aiSdkModel takes a language model of the AI SDK's specification v3 or v4, such as anthropic('claude-sonnet-4-5')." +
      (version === 'v1' || version === 'v2' ? ` This one is ${version}: upgrade its provider's package.` : ''),
  );
}

/**
 * Any language model of the Vercel AI SDK. That SDK runs no loop and no tool here, and Temporal owns the retries.
 * The provider's package makes the HTTP request, so a trace has only a hash of its body.
 *
 * @example aiSdkModel(anthropic('claude-sonnet-4-5'), { cache: true })
 */
export function aiSdkModel(model: AiSdkLanguageModel, options: AiSdkModelOptions = {}): Model {
  const { modelId } = checked(model);
  checkOptions('aiSdkModel', options, ['cache', 'providerOptions', 'provider', ...SETTING_NAMES]);
  const { temperature, maxTokens, attempts, stream } = parseOrRefuse('A model setting', settingsSchema, options);
  const settings = { temperature, maxOutputTokens: maxTokens, providerOptions: options.providerOptions };

  function modelNamed(name: string): AiSdkLanguageModel {
    try {
      if (name === modelId) return model;
      if (options.provider) return checked(options.provider(name));
      throw new Error(
        `the agent's model is ${modelId}. Export the other from model.ts, or give aiSdkModel a \`provider\`.`,
      );
    } catch (error) {
      throw new ModelFailure(`There is no model named ${name}: ${messageOf(error)}`, {
        attempts: 1,
        unknownName: true,
      });
    }
  }

  return {
    name: modelId,
    timeoutMs: timeoutOf(options),
    attempts,
    complete: attending(
      options,
      reminding(async ({ turn, name = modelId, signal, onText, onProgress, ...request }) => {
        const chosen = modelNamed(name);
        const origin = originOf('ai-sdk', chosen.provider, chosen.modelId);
        const transcript = await request.transcript({ native: true });
        const call = {
          ...(await callOptionsOf(chosen, transcript, origin, options.cache)),
          ...settings,
          abortSignal: signal,
        };
        const params = asStored({ model: chosen.modelId, ...settings }) as JsonObject;
        const observer = new Observer({ params, origin, provider: chosen.provider });

        const preview =
          stream && onText && chosen.doStream ? new Preview(onText, transcript, observer, origin) : undefined;

        const asking = { model: chosen, call, observer };
        const pieced = preview && (await streamed(asking, preview, onProgress));
        const { result, wire } = pieced ?? (await generated(asking));
        if (!result) return { ...tooLarge(RESPONSE_TOO_LARGE, NO_USAGE), wire, model: chosen.modelId };
        const completion = conclude(readResult(result, { maxTokens, isWhole: !pieced }), {
          ...transcript,
          turn,
          origin,
          wire,
          secrets: observer.secrets,
        });
        if (!completion.unusable) preview?.finish();
        return { ...completion, model: chosen.modelId };
      }),
    ),
  };
}
