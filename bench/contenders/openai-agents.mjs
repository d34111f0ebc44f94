import { OpenAIProvider } from '@openai/agents-openai';
import { OpenAIAgentsPlugin } from '@temporalio/openai-agents';
import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

export function worker({ baseUrl, ...options }) {
  const modelProvider = new OpenAIProvider({ baseURL: baseUrl, apiKey: 'none', useResponses: false });
  const plugins = [new OpenAIAgentsPlugin({ modelProvider })];
  // Its bundle does not load if webpack splits it.
  const inOneChunk = (config) => ({ ...config, output: { ...config.output, asyncChunks: false } });
  return prebuiltWorker('openai-agents', { ...options, plugins }, inOneChunk);
}
