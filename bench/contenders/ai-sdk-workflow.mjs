import { temporalProvider } from '@temporalio/ai-sdk/workflow';
import { proxyActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';

const { fetch_page } = proxyActivities({ startToCloseTimeout: '1m' });

export async function run({ prompt }) {
  const inputSchema = z.object({ bytes: z.number() });
  const { text } = await generateText({
    model: temporalProvider.languageModel('m'),
    system: 'Be brief.',
    prompt,
    tools: { fetch_page: tool({ description: 'Fetch a page.', inputSchema, execute: (args) => fetch_page(args) }) },
    stopWhen: stepCountIs(5000),
  });
  return { output: text };
}
