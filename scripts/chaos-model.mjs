// The chaos run's provider. It keeps no state, since a request may come twice: each reply names its own step, and the
// next one follows from the latest such name in the request.
import { createJiti } from 'jiti';

const { asks, says, startProvider } = await createJiti(import.meta.url).import('../test/support/provider.ts');

const call = (tool, quantity) => ({ tool, args: { quantity } });
const STEPS = {
  'Be brief.': [
    [call('order', 4), call('pay', 4)],
    [{ tool: 'buyer', args: { task: 'Order more.' } }, call('order', 8)],
    [call('order', 2), call('order', 1)],
  ],
  'Buy.': [
    [call('order', 3), call('order', 3)],
    [call('order', 4), call('order', 4)],
  ],
};
export const GATED_CALLS = [call('order', 4), call('pay', 4), call('order', 3), call('order', 8), call('order', 2)];
const FAULTS = [
  { status: 500, raw: 'Down' },
  { status: 429, body: {}, headers: { 'retry-after': '1' } },
  (response) => response.destroy(),
];

/** A summary names the last step that it replaces, since it may replace every reply. */
const lastStepIn = (text) => [...text.matchAll(/(?:assistant: "Step|Reached step) (\d+)/g)].at(-1)?.[1] ?? 0;

function replyTo({ messages }) {
  const steps = STEPS[messages[0].content];
  if (!steps) return says(`Reached step ${lastStepIn(messages.at(-1).content)}.`);
  // A reply that an interrupt kept from the user has lost its text, and is given again.
  const step = Number(lastStepIn(messages.map(({ role, content }) => `${role}: "${content}`).join('\n'))) + 1;
  const reply = steps[step - 1] ? asks(...steps[step - 1]) : says('');
  reply.body.choices[0].message.content = `Step ${step}.`;
  return { body: { ...reply.body, usage: { prompt_tokens: 150 * messages.length, completion_tokens: 20 } } };
}

/** Every eleventh request fails. */
export async function startChaosModel() {
  const counts = { errors: 0, summaries: 0, tasks: 0 };
  const { baseUrl } = await startProvider((body, requests) => {
    // The provider's list of requests would otherwise hold every body.
    requests.fill(null, -1);
    if (requests.length % 11 === 0) return FAULTS[counts.errors++ % FAULTS.length];
    counts.summaries += Number(!body.tools);
    counts.tasks += Number(body.messages.length === 2 && body.messages[0].content === 'Buy.');
    return replyTo(body);
  });
  return { baseUrl, counts };
}
