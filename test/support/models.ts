// A model for each protocol, pointed at the stand-in provider, and a plain answer in that protocol's form.
import { createAnthropic } from '@ai-sdk/anthropic';
import { aiSdkModel, liveModel } from 'loop-veto/worker';
import { block, blocks, item, items, says } from './provider.js';

export const KEY = 'sk-test-4f9a07c1';

export const MODELS = {
  chat: ({ baseUrl }, more) => liveModel({ baseUrl, model: 'm', apiKey: KEY, ...more }),
  responses: (provider, more) => MODELS.chat(provider, { api: 'responses', ...more }),
  anthropic: ({ baseUrl }, more) => aiSdkModel(createAnthropic({ baseURL: baseUrl, apiKey: KEY })('claude'), more),
};

export const SAYS = {
  chat: says,
  responses: (text) => items([item.message(text)]),
  anthropic: (text) => blocks([block.text(text)]),
};
