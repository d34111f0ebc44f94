// One dev server, one stand-in provider, and worker processes on demand.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { createRequire } from 'node:module';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { startDevServer } from '../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../dist/esm/cli/embedded/find-cli.js';
import { AgentClient, LARGE_MESSAGES } from '../dist/esm/client.js';

const { Client, Connection } = createRequire(new URL('../package.json', import.meta.url))('@temporalio/client');

/** How many requests the provider holds, and the most that it has held since a measure set `peak` to 0. */
export const inFlight = { now: 0, peak: 0 };

/**
 * Asks for the tool until the request holds as many results as its prompt says. It does not parse the body. The URL
 * says how long it takes to answer.
 */
const provider = http.createServer(async (request, response) => {
  const body = await buffer(request);
  inFlight.peak = Math.max(inFlight.peak, ++inFlight.now);
  response.on('close', () => inFlight.now--);
  const modelMs = Number(request.url.split('/')[1]);
  if (modelMs > 0) await sleep(modelMs, undefined, { ref: false });
  const prompt = body.indexOf('Fetch pages:');
  const [turns, bytes] = body
    .toString('latin1', prompt, prompt + 50)
    .match(/\d+/g)
    .map(Number);
  let results = 0;
  for (let at = 0; at >= 0; at = body.indexOf('"tool_call_id"', at + 1)) results += Number(at > 0);
  const call = {
    id: `call_${results}`,
    type: 'function',
    function: { name: 'fetch_page', arguments: JSON.stringify({ bytes }) },
  };
  const choice =
    results < turns
      ? { message: { role: 'assistant', content: null, tool_calls: [call] }, finish_reason: 'tool_calls' }
      : { message: { role: 'assistant', content: `Fetched ${results}.` }, finish_reason: 'stop' };
  const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(
    JSON.stringify({
      id: 'c',
      object: 'chat.completion',
      created: 1,
      model: 'm',
      choices: [{ index: 0, ...choice }],
      usage,
    }),
  );
});
await once(provider.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }).unref(), 'listening');

export let server;
export let address;
export let temporal;
export let agents;

/** Starts on an empty server, so that no measure pays for the runs that an earlier one left. */
export async function newServer() {
  await temporal?.connection.close();
  await agents?.temporal.connection.close();
  await server?.stop();
  server = await startDevServer(await findTemporalCli(console.log));
  address = `127.0.0.1:${server.port}`;
  // The SDK's own reader of histories cannot shorten a page. Our client is measured on a default connection.
  temporal = new Client({ connection: await Connection.connect({ address, channelArgs: LARGE_MESSAGES }) });
  agents = new AgentClient(new Client({ connection: await Connection.connect({ address }) }));
}
await newServer();

export const PEERS = ['ai-sdk', 'openai-agents'];
export const CONTENDERS = ['floor', ...PEERS, 'loop-veto'];
export const typeFor = (contender) => (contender === 'loop-veto' ? 'write' : 'run');

/** Starts a worker process. Runs can be started at once, and wait for it. */
export function startWorker(contender, { modelMs = 0, ...options } = {}) {
  const taskQueue = randomUUID();
  const baseUrl = `http://127.0.0.1:${provider.address().port}/${modelMs}/v1`;
  const child = fork(
    new URL('worker-process.mjs', import.meta.url),
    [JSON.stringify({ contender, address, taskQueue, baseUrl, ...options })],
    {
      env: { ...process.env, OPENAI_AGENTS_DISABLE_TRACING: '1', OPENAI_API_KEY: '', OTEL_SDK_DISABLED: 'true' },
    },
  );
  const ready = once(child, 'message');
  const start = (type, turns, bytes = 16) =>
    temporal.workflow.start(type, {
      workflowId: randomUUID(),
      taskQueue,
      args: [{ prompt: `Fetch pages: ${turns} of ${bytes} bytes.` }],
      // Our own client sets this.
      memo: contender === 'loop-veto' ? { loopVeto: {} } : undefined,
    });
  return {
    pid: child.pid,
    taskQueue,
    ready,
    start,
    /** One run, with its answer checked. */
    async run(type, turns, bytes) {
      const handle = await start(type, turns, bytes);
      assert.equal((await handle.result()).output, `Fetched ${turns}.`);
      return handle;
    },
    async usage() {
      await ready;
      child.send('usage');
      return (await once(child, 'message'))[0];
    },
    stop: () => child.kill('SIGKILL') && once(child, 'exit'),
  };
}

export async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export async function atOnce(width, total, work) {
  let started = 0;
  await Promise.all(
    Array.from({ length: width }, async () => {
      while (started++ < total) await work();
    }),
  );
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
export const megabytes = async (handle) => (await handle.describe()).historySize / 1e6;

/** Prints the head of a Markdown table, and returns the function that prints a row. */
export function table(...titles) {
  const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
  row(...titles);
  row(...titles.map(() => '---'));
  return row;
}
