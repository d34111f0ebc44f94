import { fileURLToPath } from 'node:url';
import { simulate } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import agent from './agent.js';

const replies = fileURLToPath(new URL('script.json', import.meta.url));

test('a hard stop ends the run at the second order', async () => {
  const run = await simulate(agent, { replies, onVeto: 'stop' });
  expect(run).toMatchObject({ ended: 'vetoed', turns: 2, messages: 6 });
});

test('a soft continue lets the model order what is left', async () => {
  const run = await simulate(agent, { replies });
  expect(run).toMatchObject({ ended: 'no_tool_calls', turns: 4, messages: 9 });
  expect(run.effects.map(({ args }) => args.quantity)).toEqual([8, 4]);
});
