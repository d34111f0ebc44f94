// Compiled, never run. Each `@ts-expect-error` fails the build if its line compiles.
import { generateText, type LanguageModel, streamText } from 'ai';
import { type AgentClient, gatedTools } from 'loop-veto/client';
import refunds from '../../examples/refunds/agent.js';
import starter from '../../examples/starter/agent.js';

declare const agents: AgentClient;
declare const model: LanguageModel;

const tools = gatedTools(agents, refunds, { id: '', context: { customerId: '' } });
streamText({ model, prompt: '', tools });
const { staticToolResults } = await generateText({ model, prompt: '', tools });
staticToolResults[0]?.output satisfies string | undefined;

gatedTools(agents, starter, { id: '' });
// @ts-expect-error the agent needs a context
gatedTools(agents, refunds, { id: '' });
// @ts-expect-error that is not its context
gatedTools(agents, refunds, { id: '', context: { customerId: 1 } });
// @ts-expect-error the SDK gives each call its id
gatedTools(agents, starter, { id: '', callId: '' });
