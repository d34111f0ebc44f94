// An agent on the AI SDK's own loop. Its tools are the refunds agent's, so every call passes that agent's rules.
import { generateText, type LanguageModel, stepCountIs } from 'ai';
import { type AgentClient, gatedTools } from 'loop-veto/client';
import refunds from '../refunds/agent.js';

export function support(agents: AgentClient, model: LanguageModel, chatId: string, customerId: string, prompt: string) {
  const tools = gatedTools(agents, refunds, {
    id: chatId,
    context: { customerId },
    // These hooks still judge calls and results. The prompt and the replies do not pass the gate.
    unchecked: ['no_loops', 'no_card_numbers'],
  });
  return generateText({ model, system: refunds.instructions, prompt, tools, stopWhen: stepCountIs(10) });
}
