import { expect } from 'vitest';
import { test } from '../support/lab.js';
import { look, turns } from '../support/shop.js';

const MB = 1024 * 1024;

test('a run ends history_full before the server would kill it', async ({ lab }) => {
  await lab.worker({ tools: { look: () => 'x'.repeat(MB) }, replies: turns(Array(100).fill(look(1))) });
  const { id, result } = await lab.start();
  expect(await result()).toMatchObject({ ended: 'history_full', messages: 103 });
  expect((await lab.temporal.workflow.getHandle(id).describe()).historySize).toBeLessThan(45 * MB);
});
