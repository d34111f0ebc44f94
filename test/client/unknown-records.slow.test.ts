// What keeps an unknown write listed, and what the console shows of it.

import { consoleHandler } from 'loop-veto/http';
import { describe, expect, test } from 'vitest';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { order, turns } from '../support/shop.js';
import { expectResolvable, expire, firstUnknown, statusOfRecord } from '../support/unknown-writes.js';

const crash = () => Promise.reject(new Error('no answer for card 4242'));
describe.concurrent('an unknown write that has been listed outlives', () => {
  test.for([
    ['small', 'x'],
    ['large', 'x'.repeat(30_000)],
  ])('its %s record, if that was terminated', async ([, text]) => {
    const lab = await labInOwnNamespace();
    const extra = ({ z }, agent) => ({
      ...agent,
      tools: { order: { description: '', input: z.object({ text: z.string() }) } },
    });
    const { id } = await lab.run({ extra, tools: { order: crash }, replies: turns({ tool: 'order', args: { text } }) });
    await lab.close();
    const write = await firstUnknown(lab);
    const record = lab.temporal.workflow.getHandle(`loop-veto-unknown/${write.id}`);
    const { runId } = await record.describe();
    await record.terminate();
    expect(await lab.client.unknowns()).toEqual([write]);
    expect(await statusOfRecord(lab, write)).toBe('RUNNING');
    await Promise.all([expire(lab, id), expire(lab, record.workflowId, runId)]);
    await expectResolvable(lab, write);
  });
});

test.concurrent.for([
  ['shows', 'no `post` hook', () => [], true],
  ['leaves out', 'a `post` hook', (lv) => [lv.redact({ name: 'cards', pattern: /4242/ })], false],
])('the console %s the error of an unknown write if the agent has %s', async ([, , hooks, isShown]) => {
  const lab = await labInOwnNamespace();
  await lab.run({ hooks, tools: { order: crash }, replies: turns(order(8)) });
  await lab.close();
  const { id, idempotencyKey } = await firstUnknown(lab);
  const handler = consoleHandler({ agents: lab.client, authorize: () => ({ name: 'Ada' }) });
  const page = await (await handler(new Request(`https://shop.example/?write=${encodeURIComponent(id)}`))).text();
  expect([page.includes(idempotencyKey), page.includes('card 4242')]).toEqual([true, isShown]);
});
