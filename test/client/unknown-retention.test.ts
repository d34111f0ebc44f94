import { describe, expect, test } from 'vitest';
import { gate, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { order, turns } from '../support/shop.js';
import { expectResolvable, expire, firstUnknown, statusOfRecord } from '../support/unknown-writes.js';

describe.concurrent('an unknown write that has been listed outlives', () => {
  test('the history of the run that was terminated during it', async () => {
    const [lab, landed] = [await labInOwnNamespace(), gate()];
    await lab.worker({ tools: { order: () => landed }, replies: turns(order(8)) });
    const { id } = await lab.start();
    await until(() => lab.ran.length === 1);
    await lab.temporal.workflow.getHandle(id).terminate();
    landed.open();
    await lab.close();
    const write = await firstUnknown(lab);
    expect(await statusOfRecord(lab, write)).toBe('RUNNING');
    await expire(lab, id);
    await expectResolvable(lab, write);
  });
});
