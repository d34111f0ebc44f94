import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { serve } from '@hono/node-server';
import { Client, Connection } from '@temporalio/client';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { AgentClient, LARGE_MESSAGES, type TextStream } from 'loop-veto/client';
import { chatHandler } from 'loop-veto/http';
import refunds from '../refunds/agent.js';
import { bankWebhook } from '../refunds/webhook.js';

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Serves the page and its API on loopback, and gives the page's address. */
export async function serveChat(
  { address, namespace }: { address: string; namespace: string },
  stream: TextStream,
  port: number,
): Promise<string> {
  const connection = await Connection.connect({ address, channelArgs: LARGE_MESSAGES });
  const agents = new AgentClient(new Client({ connection, namespace }), { stream });
  const handler = chatHandler({
    agents,
    agent: refunds,
    // Everybody is this customer of this shop here, where a real server would read its session. The agent keys its
    // daily budget on `customerId`, so a new chat does not reset that. No two shops' customers may share that id.
    authorize: () => ({ user: 'c-42', tenant: 'acme', context: { customerId: 'c-42' } }),
  });

  const page = await build({
    entryPoints: [here('page.jsx')],
    bundle: true,
    minify: true,
    jsx: 'automatic',
    write: false,
  });
  const app = new Hono()
    .all('/api/chat/*', (c) => handler(c.req.raw))
    .post('/webhooks/bank', (c) => bankWebhook(agents, c.req.raw))
    .get('/page.js', (c) => c.body(page.outputFiles[0]?.text ?? '', { headers: { 'content-type': 'text/javascript' } }))
    .get('/', async (c) => c.html(await readFile(here('index.html'), 'utf8')));
  return new Promise((resolve, reject) => {
    serve({ fetch: app.fetch, hostname: '127.0.0.1', port }, ({ port }) => resolve(`http://127.0.0.1:${port}`)).once(
      'error',
      reject,
    );
  });
}
