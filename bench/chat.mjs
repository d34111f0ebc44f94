// How soon a reply's first text arrives, how soon a follower has the answer, and whether a long chat answers as fast
// as a short one. Usage: npm run bench:chat [-- messages | follow]. With REDIS_URL set, the deltas go through Redis.
// The provider, the worker and the client share this process, and so one clock.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventsIn } from '../dist/esm/client/events.js';
import { AgentClient } from '../dist/esm/client.js';
import { readStory } from '../dist/esm/history/story.js';
import { chatHandler, chatRunId } from '../dist/esm/http.js';
import { loadAgent } from '../dist/esm/worker/agent-folder.js';
import { createWorker, defineTools, liveModel, memoryStream, redisStream } from '../dist/esm/worker.js';
import { sdk } from './contenders/loop-veto.mjs';
import { figure, median, agents as plain, seconds, server, temporal } from './rig.mjs';

// The peers bring another version of Temporal's SDK into this folder.
const { DefaultLogger, NativeConnection, Runtime } = sdk;

const ONLY_FOLLOW = process.argv[2] === 'follow';
const MESSAGES = Number(ONLY_FOLLOW ? 1000 : (process.argv[2] ?? 1000));
/** A message's time is the median of this many messages around it. */
const WINDOW = 9;

/** A message "Take N turns." is answered after N - 1 calls. */
function callFor(body) {
  const asked = body.lastIndexOf('"Take ');
  if (asked < 0) return undefined;
  const exchange = body.toString('latin1', asked);
  if (exchange.split('"tool_call_id"').length >= Number(/\d+/.exec(exchange)[0])) return undefined;
  return { index: 0, id: randomUUID(), type: 'function', function: { name: 'fetch_page', arguments: '{"bytes":0}' } };
}

let words = 1;
let firstTokenAt = 0;
const provider = http.createServer(async (request, response) => {
  const call = callFor(await buffer(request));
  const send = (delta, finish_reason = null) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  firstTokenAt = performance.now();
  for (let word = 0; word < (call ? 0 : words); word++) {
    if (word > 0) await sleep(1);
    send({ content: 'a' });
  }
  send({ tool_calls: call && [call] }, call ? 'tool_calls' : 'stop');
  response.end('data: [DONE]\n\n');
});
await once(provider.listen(0, '127.0.0.1'), 'listening');

const stream = process.env.REDIS_URL ? redisStream(process.env.REDIS_URL) : memoryStream();
const agents = new AgentClient(plain.temporal, { stream });
const say = async (id) => assert.equal((await agents.chat('chat', { id, message: 'Go on.' })).output.length, words);

/** One new chat whose reply has `count` deltas. */
async function streamed(id, count) {
  words = count;
  const deltas = await agents.deltas(id, AbortSignal.timeout(60_000));
  const answered = say(id);
  let [firstMs, read] = [0, 0];
  for await (const _delta of deltas) {
    if (read === 0) firstMs = performance.now() - firstTokenAt;
    if (++read === count) break;
  }
  await answered;
  assert.equal(read, count);
  // A chat's last events follow its answer.
  await sleep(500);
  return { firstMs, events: (await temporal.workflow.getHandle(id).describe()).historyLength };
}

async function firstText() {
  const runs = [];
  for (let run = 0; run < Math.min(20, MESSAGES / 10); run++) runs.push(await streamed(`long-${run}`, 1000));
  const short = await streamed('short', 1);
  const times = runs.map(({ firstMs }) => firstMs);
  console.log(`first text: median ${figure(median(times))} ms, worst ${figure(Math.max(...times))} ms (target: 150)`);
  console.log(
    `events in history: ${median(runs.map(({ events }) => events))} with 1,000 deltas, ${short.events} with 1`,
  );
}

/** How long after each of a run's answers was stored its follower was done. */
async function delaysOf(id, doneAt) {
  const { firstRunId } = (await temporal.workflow.getHandle(id).describe()).raw.workflowExecutionInfo;
  const delays = [];
  for await (const { items } of readStory(temporal, id, { runId: firstRunId })) {
    const answer = items.find((item) => eventsIn(id, item).some(({ type }) => type === 'exchange'));
    if (answer) delays.push(doneAt[delays.length] - answer.at);
  }
  assert.equal(delays.length, doneAt.length);
  return delays;
}

function report(what, delays) {
  console.log(
    `${what}: median ${median(delays)} ms, worst ${Math.max(...delays)} ms, of ${delays.length} (target: 100)`,
  );
}

async function following() {
  words = 1;
  const handler = chatHandler({ agents, agent: 'chat', authorize: () => ({ user: 'u' }) });
  async function chat(messages) {
    const [id, endedAt] = [randomUUID(), []];
    while (endedAt.length < messages) {
      const message = { id: randomUUID(), role: 'user', parts: [{ type: 'text', text: 'Take 4 turns.' }] };
      const body = JSON.stringify({ id, messages: [message] });
      const headers = { 'content-type': 'application/json' };
      const response = await handler(new Request('http://127.0.0.1/chat', { method: 'POST', headers, body }));
      assert.match(await response.text(), /"delta":"a"/);
      endedAt.push(Date.now());
    }
    return () => delaysOf(chatRunId('chat', 'u', id), endedAt);
  }
  for (const [width, messages] of [
    [1, 30],
    [10, 6],
  ]) {
    const chats = await Promise.all(Array.from({ length: width }, () => chat(messages)));
    report(`end of the response, ${width} at once`, (await Promise.all(chats.map((delays) => delays()))).flat());
  }

  const delays = [];
  while (delays.length < 3) {
    const run = await agents.start('chat', { prompt: 'Take 400 turns.', idle: '1h' });
    assert.equal((await run.answer()).turns, 400);
    delays.push(...(await delaysOf(run.id, [Date.now()])));
  }
  report('answer() of 400 turns', delays);
}

async function longChat() {
  words = 1;
  // A cold worker would make the early messages slow, and the ratio too good.
  for (let message = 0; message < Math.min(100, MESSAGES / 2); message++) await say('warm-up');
  const times = [];
  while (times.length < MESSAGES + WINDOW / 2) times.push(1000 * (await seconds(() => say('long-chat'))));
  const around = (message) => median(times.slice(message - 1 - (WINDOW - 1) / 2).slice(0, WINDOW));
  const [early, late] = [around(10), around(MESSAGES)];
  console.log(`message 10: ${figure(early)} ms, message ${MESSAGES}: ${figure(late)} ms`);
  console.log(`ratio: ${figure(late / early)} (target: 1.5)`);
}

try {
  assert.ok(Number.isInteger(MESSAGES) && MESSAGES >= 10, 'The number of messages must be 10 or more.');
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Node ${process.versions.node}`);
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: 'error' } } });
  const dir = path.join(import.meta.dirname, 'agents/chat');
  const worker = await createWorker({
    agents: [{ dir, tools: defineTools(await loadAgent(dir), { fetch_page: () => '' }) }],
    connection: await NativeConnection.connect({ address: `127.0.0.1:${server.port}` }),
    model: liveModel({ baseUrl: `http://127.0.0.1:${provider.address().port}/v1`, model: 'm', apiKey: '' }),
    stream,
  });
  await worker.runUntil(() => (ONLY_FOLLOW ? following() : firstText().then(following).then(longChat)));
} finally {
  await stream.close();
  await server.stop();
}
process.exit();
