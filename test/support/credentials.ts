// Puts OpenAI's variables in the environment of each test in the file that imports this.
import { afterEach, beforeEach, vi } from 'vitest';

export const ENVIRONMENT = {
  OPENAI_API_KEY: 'sk-of-the-environment',
  OPENAI_CUSTOM_HEADERS: 'X-Gateway: gw-77123456',
  OPENAI_ORG_ID: 'org-77123456',
  OPENAI_PROJECT_ID: 'proj-77123456',
};
export const ALL = ['Bearer sk-of-the-environment', 'gw-77123456', 'org-77123456', 'proj-77123456'];
export const NAMES = ['authorization', 'x-gateway', 'openai-organization', 'openai-project'];

beforeEach(() => {
  for (const [name, value] of Object.entries(ENVIRONMENT)) vi.stubEnv(name, value);
  vi.stubEnv('OPENAI_BASE_URL', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});
