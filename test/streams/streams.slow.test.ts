// Deltas from a real worker to a client: in memory, through a real Redis, and at a terminal.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client } from '@temporalio/client';
import { AgentClient, memoryStream, redisStream, requestBody } from 'loop-veto/client';
import { agentsPlugin, fallback, liveModel, scriptedModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { freePort } from '../../dist/esm/cli/embedded/ports.js';
import { example, node, ROOT, writeFiles } from '../support/cli.js';
import { chunk, eventsOf, streams } from '../support/events.js';
import { scratchFolder, shared, test, unique, until } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';
import { order } from '../support/shop.js';

const serve = (lab, stream, model, recipe = {}) =>
  lab.worker({
    ...recipe,
    model,
    options: { plugins: [agentsPlugin({ tools: [lab.toolset(recipe)], model, stream })] },
  });
const modelOf = ({ baseUrl }) => liveModel({ baseUrl, model: 'm' });
const say = async (lab) => (await lab.client.chat(lab.name, { id: lab.name, message: 'Go.' })).output;
const clientIn = (namespace, stream) => new AgentClient(new Client({ namespace }), { stream });

/** The list fills as deltas arrive. `stop` resolves once the reading has ended. */
async function watch(client, id) {
  const done = new AbortController();
  const deltas = await client.deltas(id, done.signal);
  const seen = [];
  const reading = (async () => {
    for await (const delta of deltas) seen.push(delta);
  })();
  return { seen, stop: () => Promise.all([done.abort(), reading]) };
}

/** Each attempt as `exchange.turn text`, once its offsets are checked. */
function attemptsIn(deltas) {
  const attempts = new Map();
  for (const { attempt, exchange, turn, offset, text } of deltas) {
    const before = attempts.get(attempt)?.text ?? '';
    expect(offset).toBe(before.length);
    attempts.set(attempt, { exchange, turn, text: before + text });
  }
  return [...attempts.values()].map(({ exchange, turn, text }) => `${exchange}.${turn} ${text}`);
}

describe.concurrent('deltas', () => {
  test('tell attempts apart, cross copies of the package, and leave only the reply in history', async ({ lab }) => {
    const broken = (content) => streams([chunk({ content })]);
    const whole = (response) => streams(eventsOf.chat(response));
    const first = await providerOf(whole(asks(order(1))), broken('One'), broken('Three'), whole(says('Again.')));
    const second = await providerOf(broken('Two'), whole(says('All done.')));
    const otherCopy = createRequire(import.meta.url)('loop-veto/worker');
    await serve(lab, otherCopy.memoryStream(), fallback(modelOf(first), modelOf(second)));
    const ours = await watch(new AgentClient(lab.temporal, { stream: memoryStream() }), lab.name);
    const elsewhere = await watch(clientIn('bare', memoryStream()), lab.name);

    expect([await say(lab), await say(lab)]).toEqual(['All done.', 'Again.']);
    await Promise.all([ours.stop(), elsewhere.stop()]);
    expect(attemptsIn(ours.seen)).toEqual(['1.2 One', '1.2 Two', '1.2 Three', '1.2 All done.', '2.3 Again.']);
    expect(elsewhere.seen).toEqual([]);
    const trace = await lab.client.trace(lab.name);
    expect(requestBody(trace, 3)).toBe(first.requests[3].raw);
    expect(JSON.parse(trace.turns[2].model.wire.response.body).choices[0].message.content).toBe('Again.');
  });

  test('are not sent while a hook holds the text, or by a worker with no stream', async ({ lab }) => {
    const provider = await providerOf(says('Hello.'));
    const { seen } = await watch(new AgentClient(lab.temporal, { stream: memoryStream() }), lab.name);
    const hooks = () => [{ name: 'reads', reply: () => undefined }];
    const stop = await serve(lab, memoryStream(), modelOf(provider), { hooks });
    await say(lab);
    await stop();
    await serve(lab, undefined, modelOf(provider));
    await say(lab);
    // A conversation still asks for a stream, which shows that the provider is at work.
    expect([provider.requests.map(({ body }) => body.stream), seen]).toEqual([[true, true], []]);
  });

  test('cost no reply and throw nothing when the stream throws, rejects or hangs', async ({ lab }) => {
    const faults = [() => JSON.parse('{'), () => Promise.reject(new Error('down')), () => new Promise(() => {})];
    let published = 0;
    await serve(lab, { publish: () => faults[published++]() }, scriptedModel(['Three short words.']));
    for (const stream of [undefined, ...faults.map((subscribe) => ({ subscribe }))]) {
      await (await watch(clientIn('default', stream), lab.name)).stop();
    }
    expect([await say(lab), published]).toEqual(['Three short words.', 3]);
  });
});

const hasRedis = spawnSync('redis-server', ['--version']).status === 0;
if (!hasRedis) process.stderr.write('redis-server is not installed, so the tests of redisStream are skipped.\n');

describe.skipIf(!hasRedis).concurrent('redisStream', () => {
  const PASSWORD = 'hunter2-7c41';
  const warnings = [];
  process.on('warning', (warning) => warnings.push(warning.stack));

  async function redisFor({ onTestFinished }) {
    const port = await freePort();
    const flags = ['--bind', '127.0.0.1', '--port', port, '--save', '', '--requirepass', PASSWORD];
    const redis = {
      port,
      async start() {
        redis.child = spawn('redis-server', flags, { cwd: scratchFolder() });
        let log = '';
        redis.child.stdout.on('data', (text) => {
          log += text;
        });
        await until(() => log.includes('Ready to accept'));
      },
      stop: () => redis.child.kill('SIGKILL') && once(redis.child, 'exit'),
      stream(password = PASSWORD) {
        const stream = redisStream(`redis://:${password}@127.0.0.1:${port}`);
        onTestFinished(() => stream.close());
        return stream;
      },
    };
    onTestFinished(() => redis.stop());
    await redis.start();
    return redis;
  }

  /** Publishes until a message gets through, and returns all that did. */
  async function probe(stream, channel, heard) {
    await until(() => stream.publish(channel, 'probe') && heard.includes('probe'));
    return heard.splice(0);
  }

  test('loses no reply while Redis is down, and streams again when it is back', async ({ lab, onTestFinished }) => {
    const redis = await redisFor({ onTestFinished });
    const [publisher, subscriber] = [redis.stream(), redis.stream()];
    await serve(lab, publisher, scriptedModel(['First of three.', 'Second of three.', 'Third of three.']));
    const client = new AgentClient(lab.temporal, { stream: subscriber });
    const early = await watch(client, lab.name);
    const heard = [];
    await subscriber.subscribe('probe', (message) => heard.push(message), new AbortController().signal);
    await probe(publisher, 'probe', heard);
    await say(lab);
    await until(() => early.seen.length === 3);

    await redis.stop();
    const late = await watch(client, lab.name);
    expect(await say(lab)).toBe('Second of three.');
    await redis.start();
    heard.length = 0;
    await probe(publisher, 'probe', heard);
    await say(lab);
    await until(() => early.seen.length === 6 && late.seen.length === 3);
    expect(attemptsIn(early.seen)).toEqual(['1.1 First of three.', '3.3 Third of three.']);

    await Promise.all([early.stop(), late.stop()]);
    const { Redis } = await import('ioredis');
    const admin = new Redis({ host: '127.0.0.1', port: redis.port, password: PASSWORD });
    await until(async () => String(await admin.pubsub('CHANNELS')) === 'probe').finally(() => admin.disconnect());
  });

  test('keeps little for a Redis that has frozen, and recovers', async ({ onTestFinished }) => {
    const redis = await redisFor({ onTestFinished });
    const stream = redis.stream();
    const heard = [];
    await stream.subscribe('probe', (message) => heard.push(message.slice(0, 5)), new AbortController().signal);
    await probe(stream, 'probe', heard);
    redis.child.kill('SIGSTOP');
    let dropped = 0;
    for (let sent = 0; sent < 1000; sent++) stream.publish('other', 'x'.repeat(65_536)).then(() => dropped++);
    await setImmediate();
    expect(dropped).toBeGreaterThan(500);
    await (await watch(clientIn('default', stream), 'run')).stop();
    await until(() => dropped === 1000);
    redis.child.kill('SIGCONT');
    heard.length = 0;
    expect(await probe(stream, 'probe', heard)).toContain('probe');
  });

  test("warns once if its user has no right to the run's channel", async ({ onTestFinished }) => {
    const { port } = await redisFor({ onTestFinished });
    const { Redis } = await import('ioredis');
    const admin = new Redis({ host: '127.0.0.1', port, password: PASSWORD });
    await admin.acl('SETUSER', 'app', 'on', '>pw', 'resetchannels', '+@all').finally(() => admin.disconnect());
    const [publisher, subscriber] = [0, 1].map(() => redisStream(`redis://app:pw@127.0.0.1:${port}`));
    onTestFinished(() => Promise.all([publisher.close(), subscriber.close()]));
    const refusals = () => warnings.filter((text) => text.includes(`:${port} `) && text.includes('NOPERM'));
    await until(() => publisher.publish('run', 'text') && refusals().length > 0);
    await publisher.publish('run', 'more');
    for (const channel of ['a', 'b']) await subscriber.subscribe(channel, () => {}, new AbortController().signal);
    await setImmediate();
    expect(refusals()).toEqual(Array(2).fill(expect.stringContaining('&loop-veto:*')));
  });

  test('connects from a bundle that webpack made', async ({ onTestFinished }) => {
    const { port } = await redisFor({ onTestFinished });
    const dir = writeFiles(scratchFolder(), {
      'entry.mjs': `
        import { redisStream } from ${JSON.stringify(path.join(ROOT, 'dist/esm/streams/redis-stream.js'))};
        const stream = redisStream('redis://:${PASSWORD}@127.0.0.1:${port}');
        await stream.subscribe('run', (text) => { console.log(text); process.exit(); }, new AbortController().signal);
        setInterval(() => stream.publish('run', 'heard'), 20);`,
    });
    const webpack = createRequire(createRequire(import.meta.url).resolve('@temporalio/worker'))('webpack');
    const config = { mode: 'none', target: 'node', entry: path.join(dir, 'entry.mjs'), output: { path: dir } };
    await promisify(webpack)(config);
    const { stdout } = await promisify(execFile)(process.execPath, [path.join(dir, 'main.js')]);
    expect(stdout).toBe('heard\n');
  });

  test('says that a password or a URL is wrong without repeating it', async ({ onTestFinished }) => {
    const redis = await redisFor({ onTestFinished });
    await (await watch(clientIn('default', redis.stream('hunter2-wrong')), 'run')).stop();
    await until(() => warnings.some((text) => text.includes(`127.0.0.1:${redis.port}`) && text.includes('WRONGPASS')));
    expect(warnings.join()).not.toContain('hunter2');
    expect(() => redisStream('redis://:hunter2@')).toThrow(
      /^redisStream takes a URL such as redis:\/\/localhost:6379,/,
    );
  });
});

test('run streams safe text once at a terminal, and asks for no stream elsewhere', async () => {
  const dir = writeFiles(scratchFolder(), {
    'terminal.cjs': `
      for (const name of ['stdin', 'stdout', 'stderr']) Object.assign(process[name], { isTTY: true, hasColors: () => false });
      process.stderr.write = (...args) => process.stdout.write(...args);`,
  });
  const granting = asks({ tool: 'grant_credits', args: { customer: 'Ada', credits: 1 } });
  const answer = streams(eventsOf.chat(says('Done\r\n\u001b[2J 🥛.'), 1));
  const provider = await providerOf(
    streams(eventsOf.chat(granting)),
    streams([chunk({ content: 'Do' })]),
    answer,
    says('Piped.'),
  );
  const flags = ['--model', 'm', '--base-url', provider.baseUrl, '--address', shared.address];
  const run = (...preload) =>
    node(
      [
        ...preload,
        path.join(ROOT, 'dist/esm/cli/main.js'),
        'run',
        example('starter'),
        'Go.',
        ...flags,
        '--task-queue',
        unique('queue'),
      ],
      { cwd: dir },
    );

  const { stdout } = await run('--require', './terminal.cjs');
  expect(stdout.replace(/ {2}attempt 2 follows.*\n/, '').split(/grant_credits \{.*\n/)[1]).toBe(
    'Do\n  the reply starts again\nDone\n\\u001b[2J 🥛.\nturn 2: answers\nended no_tool_calls after 2 turns\n',
  );
  expect((await run()).stdout).toBe('Piped.\n');
  expect(provider.requests.map(({ body }) => body.stream)).toEqual([true, true, true, false]);
});
