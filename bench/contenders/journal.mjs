// The least that any agent can do which asks a provider through the `openai` package and stores each decision.
import { OpenAI } from 'openai';
import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

export function worker({ baseUrl, ...options }) {
  const client = new OpenAI({ baseURL: baseUrl, apiKey: 'unused' });
  const messages = [{ role: 'user', content: 'Fetch pages: 0 of 0 bytes.' }];
  const ask_model = async () => void (await client.chat.completions.create({ model: 'm', messages }));
  return prebuiltWorker('journal', { ...options, activities: { ask_model, store: async (next) => next } });
}
