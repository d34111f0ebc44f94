// One run of 10,000 turns that compacts and rolls over, while its worker is killed ten times.
// Usage: npm run bench:long [-- turns]
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { agents, figure, seconds, server, temporal } from './rig.mjs';

const TURNS = Number(process.argv[2] ?? 10_000);
const KILL_EVERY = 1000;
/** Times are means over this many turns, so that they include compactions and rollovers. */
const WINDOW = 200;

/** Says when a run asks for a turn. The reply waits until the listener calls `answer`. */
const asked = new EventEmitter();
const provider = http.createServer(async (request, response) => {
  const body = await buffer(request);
  const send = (message, finish_reason = 'stop') => {
    const usage = { prompt_tokens: Math.ceil(body.length / 4), completion_tokens: 20 };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', ...message }, finish_reason }], usage }));
  };
  if (!body.includes('"tools":[')) return send({ content: 'Pages were fetched. '.repeat(100) });
  const after = (text, at) => body.toString('latin1', at + text.length, at + text.length + 20).match(/^\w+/)[0];
  const last = body.lastIndexOf('"tool_call_id":"page_');
  const turn = last < 0 ? 1 : Number(after('"tool_call_id":"page_', last)) + 1;
  const call = { name: 'fetch_page', arguments: JSON.stringify({ page: turn, bytes: 2048 }) };
  asked.emit(after('Run ', body.indexOf('Run ')), {
    turn,
    goOn: () => send({ tool_calls: [{ id: `page_${turn}`, type: 'function', function: call }] }, 'tool_calls'),
    finish: () => send({ content: 'Done.' }),
  });
});
await once(provider.listen(0, '127.0.0.1'), 'listening');

/** The CLI's worker, with its default settings. */
async function startWorker() {
  const cli = path.join(import.meta.dirname, '../dist/esm/cli/main.js');
  const flags = ['--model', 'm', '--base-url', `http://127.0.0.1:${provider.address().port}/v1`];
  const child = spawn(process.execPath, [cli, 'worker', path.join(import.meta.dirname, 'agents/long'), ...flags], {
    env: { ...process.env, TEMPORAL_ADDRESS: `127.0.0.1:${server.port}`, OPENAI_API_KEY: '' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let said = '';
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (text) => {
      said += text;
      if (said.includes('Serving')) resolve();
    });
    child.on('exit', () => reject(new Error(said)));
  });
  return { stop: (signal) => child.kill(signal) && once(child, 'exit') };
}

/** A run that goes on only when it is told to. */
class Run {
  static async start(id) {
    const run = Object.assign(new Run(), { id });
    const first = run.nextRequest();
    await agents.start('long', { id, prompt: `Run ${id}.` });
    await first;
    return run;
  }

  async nextRequest() {
    [this.request] = await once(asked, this.id);
  }

  turn() {
    this.request.goOn();
    return this.nextRequest();
  }

  async goTo(turn) {
    while (this.request.turn < turn) await this.turn();
  }

  async executions() {
    const described = [];
    for await (const { runId } of temporal.workflow.list({ query: `WorkflowId = '${this.id}'` })) {
      described.push(await temporal.workflow.getHandle(this.id, runId).describe());
    }
    return described;
  }

  async kilobytesATurn() {
    const bytes = (await this.executions()).reduce((sum, { historySize }) => sum + historySize, 0);
    return bytes / 1000 / this.request.turn;
  }
}

let worker;

/**
 * Kills the worker where a replay is longest, a few turns before a rollover. The server's timeouts for a dead worker
 * pass before it hands the run to another, so the cold start is timed apart: a query makes the new worker replay.
 */
async function killWorker(run) {
  while ((await temporal.workflow.getHandle(run.id).describe()).historyLength < 960) await run.turn();
  await worker.stop('SIGKILL');
  const retried = run.nextRequest();
  const execution = { workflowId: run.id };
  await temporal.workflowService.resetStickyTaskQueue({ namespace: 'default', execution });
  worker = await startWorker();
  const cold = await seconds(() => temporal.workflow.getHandle(run.id).query('exchange', 1));
  await retried;
  const step = await seconds(() => run.turn());
  console.log(`turn ${run.request.turn}: a cold worker replays in ${figure(cold)} s, then a turn in ${figure(step)} s`);
  return cold + step;
}

async function taskTimeouts(run) {
  let count = 0;
  for (const { runId } of await run.executions()) {
    const { events } = await temporal.workflow.getHandle(run.id, runId).fetchHistory();
    // The other kind of timeout is the wait for the dead worker's own queue.
    count += events.filter((event) => event.workflowTaskTimedOutEventAttributes?.timeoutType === 1).length;
  }
  return count;
}

try {
  assert.ok(TURNS >= 1000, 'The number of turns must be 1,000 or more.');
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Node ${process.versions.node}`);
  worker = await startWorker();
  const long = await Run.start('long');
  await long.goTo(500);
  const early = await long.kilobytesATurn();
  const colds = [];
  for (let turn = 600; turn < TURNS; turn += KILL_EVERY) {
    await long.goTo(turn);
    colds.push(await killWorker(long));
  }
  await long.goTo(TURNS - WINDOW);

  // The two runs take turns, so that a change in the machine's load falls on both.
  const short = await Run.start('short');
  await short.goTo(200 - WINDOW / 2);
  const times = [0, 0];
  for (let turn = 0; turn < WINDOW; turn++) {
    for (const [index, run] of [short, long].entries())
      times[index] += (1000 * (await seconds(() => run.turn()))) / WINDOW;
  }
  const late = await long.kilobytesATurn();
  long.request.finish();
  const { output, turns } = await agents.result('long');
  assert.deepEqual([output, turns], ['Done.', long.request.turn]);
  const tracing = await seconds(async () => assert.equal((await agents.trace('long')).turns.length, turns));

  console.log(`${turns} turns in ${(await long.executions()).length} executions, ${colds.length} workers killed`);
  console.log(
    `cold worker's first step: worst ${figure(Math.max(...colds))} s, ${await taskTimeouts(long)} task timeouts`,
  );
  console.log(`KB a turn: ${figure(early)} at 500, ${figure(late)} at ${turns}, ratio ${figure(late / early)}`);
  console.log(
    `ms a turn: ${figure(times[0])} at 200, ${figure(times[1])} at ${turns}, ratio ${figure(times[1] / times[0])}`,
  );
  console.log(`the whole trace: ${figure(tracing)} s`);
} finally {
  await worker?.stop('SIGKILL');
  await server.stop();
}
process.exit();
