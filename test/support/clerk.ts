// A worker for the agent in fixtures/clerk. Its model keeps no state, so it can take up a run at any point: it makes
// the calls that the latest message names, as in "order 1, buyer order 2", and then answers.
import path from 'node:path';
import { createWorker, defineTools, liveModel } from 'loop-veto/worker';
import agent from '../fixtures/clerk/agent.js';
import { asks, says, startProvider, USAGE } from './provider.js';

/** The value that a hook copies from the context into each call. */
export const ACCOUNT = 'secret-account';

/** A message with one of these words makes the transcript due for a summary, or spends a small token budget. */
const USAGES = { Summarise: { prompt_tokens: 6000 }, Ramble: { completion_tokens: 9000 } };

function replyTo({ messages, tools }) {
  if (!tools) return says('Things were ordered.');
  const unread = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const text = unread.findLast(({ role, content }) => role === 'user' && !content.includes('a notice'))?.content ?? '';
  const calls = [...text.matchAll(/(buyer )?((order|pay) (\d+))/g)].map(([, isTask, task, tool, quantity]) =>
    isTask ? { tool: 'buyer', args: { task } } : { tool, args: { quantity: Number(quantity) } },
  );
  if (calls.length > 0) return asks(...calls);
  if (messages[0].content === 'Buy.') return says('Bought.');
  const { body } = asks({ tool: 'final_answer', args: { text: 'Done.' } });
  return { body: { ...body, usage: { ...USAGE, ...USAGES[text] } } };
}

/**
 * `ran` is the tools' own record. An order of 3 loses its answer, and so does the first attempt at a payment of 7.
 * `delays.reply` and `delays.tool` may be set to functions that each reply and each call then waits for.
 */
export async function clerkWorker(options) {
  const [ran, delays] = [[], {}];
  const provider = await startProvider(async (body) => {
    await delays.reply?.();
    return replyTo(body);
  });
  const write =
    (tool) =>
    async (args, { workflowId: run, idempotencyKey: key }) => {
      const isRetry = ran.some((call) => call.key === key);
      ran.push({ run, key, tool, args, at: Date.now() });
      await delays.tool?.();
      if (args.quantity === 3 || (args.quantity === 7 && !isRetry)) throw new Error('connection lost');
      return `did ${args.quantity}`;
    };
  const folder = { dir: path.join(import.meta.dirname, '../fixtures/clerk'), tools: defineTools(agent, write) };
  const worker = await createWorker({
    ...options,
    agents: [folder],
    model: liveModel({ ...provider, apiKey: '', model: 'clerk' }),
  });
  return { worker, ran, delays, requests: provider.requests };
}
