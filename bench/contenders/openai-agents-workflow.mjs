import { Agent } from '@openai/agents-core';
import { activityAsTool, TemporalOpenAIRunner } from '@temporalio/openai-agents/workflow';

const parameters = {
  type: 'object',
  properties: { bytes: { type: 'number' } },
  required: ['bytes'],
  additionalProperties: false,
};

export async function run({ prompt }) {
  const page = activityAsTool(
    { name: 'fetch_page', description: 'Fetch a page.', parameters },
    { startToCloseTimeout: '1m' },
  );
  const agent = new Agent({ name: 'bench', instructions: 'Be brief.', model: 'm', tools: [page] });
  const { finalOutput } = await new TemporalOpenAIRunner().run(agent, prompt, { maxTurns: 5000 });
  return { output: finalOutput };
}
