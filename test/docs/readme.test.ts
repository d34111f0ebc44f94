import { expect, test } from 'vitest';
import { cliIn, writeFiles } from '../support/cli.js';
import { blocksOf, pathOf } from '../support/docs.js';
import { scratchFolder } from '../support/plain.js';

const PAGES = ['README.md', 'docs/check.md'];
const files = Object.fromEntries(
  PAGES.flatMap((page) => blocksOf(page, 'ts'))
    .filter(pathOf)
    .map((code) => [pathOf(code), code]),
);
const COMMAND = ['check', 'shop', '--seed', '7'];

test('the hole that the README shows is what `check` prints for its rule', async () => {
  const { status, stdout } = await cliIn(writeFiles(scratchFolder(), files))(...COMMAND);
  for (const page of PAGES)
    expect(blocksOf(page, 'console')).toContain(`$ npx loop-veto ${COMMAND.join(' ')}\n${stdout}`);
  expect(status).toBe(3);
});

test('`oneAtATime` closes that hole', async () => {
  const guard = "oneAtATime({ name: 'one_per_order', tool: 'refund', key: (args) => args.orderId })";
  const agent = files['shop/agent.ts']
    .replace('{ defineAgent }', '{ defineAgent, oneAtATime }')
    .replace('[withinBalance]', `[withinBalance, ${guard}]`);
  const cli = cliIn(writeFiles(scratchFolder(), { ...files, 'shop/agent.ts': agent }));
  expect(await cli(...COMMAND, '--tries', '1000')).toMatchObject({
    status: 0,
    stdout: 'No hole found in 1,000 tries (seed 7).\n',
  });
});
