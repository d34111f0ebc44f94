import { createRequire } from 'node:module';
import path from 'node:path';
import { loadAgent } from '../../dist/esm/worker/agent-folder.js';
import { createWorker, defineTools, liveModel, scriptedModel } from '../../dist/esm/worker.js';
import { fetch_page } from './page.mjs';

export const sdk = createRequire(new URL('../../package.json', import.meta.url))('@temporalio/worker');

/** Its bundle is built on first use and then comes from the cache. */
export async function worker({ baseUrl, scriptedTurns, ...options }) {
  const agents = [];
  for (const name of ['write', 'local', 'waiting', 'shared']) {
    const dir = path.join(import.meta.dirname, '../agents', name);
    agents.push({ dir, tools: defineTools(await loadAgent(dir), { fetch_page }) });
  }
  const calls = [{ tool: 'fetch_page', args: { bytes: 2048 } }];
  const model = scriptedTurns
    ? scriptedModel([...Array(scriptedTurns).fill({ calls }), 'Done.'])
    : liveModel({ baseUrl, model: 'm' });
  return createWorker({ ...options, agents, model });
}
