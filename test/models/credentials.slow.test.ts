import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { cliIn } from '../support/cli.js';
import { scratchFolder, shared } from '../support/lab.js';
import { providerOf, says } from '../support/provider.js';

const ENVIRONMENT = {
  OPENAI_API_KEY: 'sk-of-the-environment',
  OPENAI_CUSTOM_HEADERS: 'X-Gateway: gw-77123456',
  OPENAI_ORG_ID: 'org-77123456',
  OPENAI_PROJECT_ID: 'proj-77123456',
};
const ALL = ['Bearer sk-of-the-environment', 'gw-77123456', 'org-77123456', 'proj-77123456'];
const NAMES = ['authorization', 'x-gateway', 'openai-organization', 'openai-project'];

beforeEach(() => {
  for (const [name, value] of Object.entries(ENVIRONMENT)) vi.stubEnv(name, value);
  vi.stubEnv('OPENAI_BASE_URL', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

test('the endpoint of --base-url gets it all, since no flag gives a key', async () => {
  const provider = await providerOf(says('Hi.'));
  const cli = cliIn(scratchFolder(), { ...ENVIRONMENT, TEMPORAL_ADDRESS: shared.address });
  await cli('init', 'credentials');
  await cli('run', 'credentials', 'Go.', '--model', 'm', '--base-url', provider.baseUrl);
  expect(NAMES.map((name) => provider.requests[0].headers[name])).toEqual(ALL);
});
