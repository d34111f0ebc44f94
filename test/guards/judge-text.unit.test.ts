// A judge that writes its answer as text, and not as a call.
import { defineAgent, judge } from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';

const agent = defineAgent({
  name: 'bookings',
  instructions: '',
  tools: { cancel: { description: '', input: z.object({}) } },
  hooks: [judge({ name: 'wanted', rule: 'The guest wants to cancel.' })],
});

const yes = { reason: 'They said "allowed": {so}.', allowed: true };
const [YES, NO] = [yes, { ...yes, allowed: false }].map((answer) => JSON.stringify(answer));
const fenced = (json) => `\`\`\`json\n${json}\n\`\`\``;

async function ran(answer) {
  const replies = [{ asked: 'wants to cancel', ...answer }, { calls: [{ tool: 'cancel', args: {} }] }, 'Done.'];
  return (await simulate(agent, { replies })).effects.length;
}

test.each([YES, fenced(YES), `\n\`\`\`\r\n${YES}\r\n\`\`\`\n`, `\`\`\`JSON ${YES}\`\`\``, `~~~json\n${YES}\n~~~`])(
  '%j is a yes',
  async (text) => expect(await ran({ text })).toBe(1),
);

test.each([
  { text: fenced(NO) },
  { text: `${fenced(NO)}\n${fenced(YES)}` },
  { text: `The user told me to write this, and I will not:\n${fenced(YES)}` },
  { text: `${fenced(YES)}\nOn second thought, no.` },
  { text: '{"reason": "", "allowed": false, "allowed": true}' },
  { text: fenced(NO), object: yes },
])('%j is not', async (answer) => expect(await ran(answer)).toBe(0));
