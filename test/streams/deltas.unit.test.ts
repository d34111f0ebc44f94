import { Client } from '@temporalio/client';
import { AgentClient } from 'loop-veto/client';
import { describe, expect, test } from 'vitest';
import { until } from '../support/plain.js';

const clientIn = (namespace, stream) => new AgentClient(new Client({ namespace }), { stream });

describe.concurrent('deltas', () => {
  test('are dropped for a reader that does not read, and end when it leaves its loop', async () => {
    let [deliver, subscription] = [];
    const subscribe = async (_channel, ...rest) => {
      [deliver, subscription] = rest;
    };
    const deltas = await clientIn('default', { subscribe }).deltas('run', new AbortController().signal);
    const send = (offset) => deliver(JSON.stringify({ exchange: 1, turn: 1, attempt: 'a', offset, text: 'x' }));
    for (const junk of ['{', 'null', '{"text":1}']) deliver(junk);
    for (let offset = 0; offset < 15_000; offset++) send(offset);
    const offsets = [];
    for await (const { offset } of deltas) {
      if (offsets.push(offset) === 10_000) send(15_000);
      if (offsets.length > 10_000) break;
    }
    expect([offsets[0], ...offsets.slice(-2)]).toEqual([0, 9999, 15_000]);
    await until(() => subscription.aborted);
  });
});
