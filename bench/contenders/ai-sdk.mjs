import { createOpenAI } from '@ai-sdk/openai';
import { AiSdkPlugin } from '@temporalio/ai-sdk';
import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

export function worker({ baseUrl, ...options }) {
  const openai = createOpenAI({ baseURL: baseUrl, apiKey: 'none' });
  const modelProvider = { ...openai, languageModel: (name) => openai.chat(name) };
  return prebuiltWorker('ai-sdk', { ...options, plugins: [new AiSdkPlugin({ modelProvider })] });
}
