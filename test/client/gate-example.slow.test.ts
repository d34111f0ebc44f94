import path from 'node:path';
import { expect, test } from 'vitest';
import { example, node } from '../support/cli.js';
import { scratchFolder, shared } from '../support/lab.js';

test('the gate example sets itself up, and the refunds rules hold for its AI SDK agent', async () => {
  const { status, stdout, stderr } = await node([path.join(example('gate'), 'start.mjs')], {
    cwd: scratchFolder(),
    env: { TEMPORAL_CLI_PATH: shared.cli },
  });
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/^refund .*A-1001.*\n.*"refundId":"R-1"/m);
  expect(stdout).toMatch(/^look_up_order .*B-2001.*\n.*belongs to another customer/m);
  expect(stdout).toMatch(/^refund .*B-2001.*\n.*look_up_order/m);
  expect(stdout).toMatch(/^refund .*A-1002.*\n.*waiting for approval/m);
  expect(stdout).not.toContain('4242 4242');
});
