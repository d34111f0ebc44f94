import { scriptedModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import { test } from '../support/lab.js';
import { order } from '../support/shop.js';

test("a worker reads a judge's JSON in a code fence", async ({ lab }) => {
  const text = '```json\n{"reason": "It is little.", "allowed": true}\n```';
  const model = scriptedModel([{ asked: 'Order little', text }, { calls: [order(1)] }, 'Done.']);
  await lab.worker({ hooks: (lv) => [lv.judge({ name: 'modest', rule: 'Order little.' })], model });
  await (await lab.start()).result();
  expect(lab.ran.map(({ quantity }) => quantity)).toEqual([1]);
});
