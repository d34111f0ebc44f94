import { expect, test } from 'vitest';
import { cliIn } from '../support/cli.js';
import { ALL, ENVIRONMENT, NAMES } from '../support/credentials.js';
import { scratchFolder, shared } from '../support/lab.js';
import { providerOf, says } from '../support/provider.js';

test('the endpoint of --base-url gets it all, since no flag gives a key', async () => {
  const provider = await providerOf(says('Hi.'));
  const cli = cliIn(scratchFolder(), { ...ENVIRONMENT, TEMPORAL_ADDRESS: shared.address });
  await cli('init', 'credentials');
  await cli('run', 'credentials', 'Go.', '--model', 'm', '--base-url', provider.baseUrl);
  expect(NAMES.map((name) => provider.requests[0].headers[name])).toEqual(ALL);
});
