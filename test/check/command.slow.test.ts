import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { cliIn, example } from '../support/cli.js';
import { scratchFolder } from '../support/plain.js';

test.for(['starter', 'refunds', 'airline'])('the check of the %s example finds no hole', async (name) => {
  const { status, json } = await cliIn(scratchFolder())(
    'check',
    example(name),
    '--seed',
    '1',
    '--tries',
    '2000',
    '--json',
  );
  expect([status, json()]).toMatchObject([0, { hole: null, tries: 2000, seed: 1 }]);
});

test('a hole in a new folder is printed, and the status is 3', async () => {
  const cwd = scratchFolder();
  const cli = cliIn(cwd);
  await cli('init', 'mine');
  const file = path.join(cwd, 'mine/agent.ts');
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('max: 50', 'max: 51'));
  const { status, stdout, stderr } = await cli('check', 'mine', '--seed', '1');
  expect([status, stderr]).toEqual([3, '']);
  expect(stdout).toMatch(
    /^a run grants 50 credits at most: broken after .* \(seed 1\)\n {2}1\. run A {2}grant_credits .*"credits":51/,
  );

  fs.writeFileSync(path.join(cwd, 'mine/check.ts'), 'export default {};');
  expect(await cli('check', 'mine')).toMatchObject({ status: 2, stderr: expect.stringContaining('defineCheck') });
  fs.rmSync(path.join(cwd, 'mine/check.ts'));
  expect(await cli('check', 'mine')).toMatchObject({ status: 2, stderr: expect.stringContaining('holds no check.ts') });
});
