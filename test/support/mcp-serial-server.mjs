// An MCP server that handles one request at a time. A call's arguments say how it answers.
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

async function call({ began, until, hang, reply, megabytes }) {
  if (megabytes) return { result: { content: [{ type: 'text', text: 'x'.repeat(megabytes * 2 ** 20) }] } };
  if (began) fs.writeFileSync(began, '');
  while (hang || (until && !fs.existsSync(until))) await sleep(20);
  return reply ?? { result: { content: [{ type: 'text', text: `done by ${process.pid}` }] } };
}

const serverInfo = { name: 'serial', version: '1' };
const handlers = {
  initialize: ({ protocolVersion }) => ({ result: { protocolVersion, capabilities: { tools: {} }, serverInfo } }),
  'tools/list': () => ({ result: { tools: [{ name: 'orders.create', inputSchema: { type: 'object' } }] } }),
  'tools/call': (params) => call(params.arguments),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = (await handlers[method]?.(params)) ?? { error: { code: -32601, message: 'Method not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
