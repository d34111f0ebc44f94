import { createRequire } from 'node:module';
import path from 'node:path';
import { loadAgent } from '../../dist/esm/worker/agent-folder.js';
import { createWorker, defineTools, liveModel } from '../../dist/esm/worker.js';
import { fetch_page } from './page.mjs';

export const sdk = createRequire(new URL('../../package.json', import.meta.url))('@temporalio/worker');

const AGENTS = ['write', 'local', 'waiting', 'shared', 'locked', 'bare', 'refund'];

/** Its bundle is built on first use and then comes from the cache. */
export async function worker({ baseUrl, agents: names = AGENTS, ...options }) {
  const agents = [];
  for (const name of names) {
    const dir = path.join(import.meta.dirname, '../agents', name);
    agents.push({
      dir,
      tools: defineTools(await loadAgent(dir), (tool) => (tool === 'balance' ? () => 1 : fetch_page)),
    });
  }
  return createWorker({ ...options, agents, model: liveModel({ baseUrl, model: 'm' }) });
}
