// A worker process that dies in the middle of a write.

import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { example, readLines } from '../support/cli.js';
import { unique, until } from '../support/lab.js';
import { download, project, serving } from '../support/project.js';

test('a write whose worker is killed is unknown within 30 seconds, and is not repeated', async () => {
  const tools = fs
    .readFileSync(`${example('groceries')}/tools.ts`, 'utf8')
    .replace('return `', "process.kill(process.pid, 'SIGKILL');\nreturn `");
  const { dir, cli, queue } = project({
    'dying/tools.ts': tools,
    'dying/agent.ts': fs.readFileSync(`${example('groceries')}/agent.ts`),
  });
  const [id, script] = [unique('killed'), ['--script', `${example('groceries')}/script.json`]];
  await cli('run', 'dying', 'Milk.', '--id', id, ...script, ...queue);
  const worker = await serving(cli('worker', example('groceries'), ...script, ...queue));
  const trace = await until(async () => {
    const seen = (await cli('trace', id, '--json')).json();
    return seen.ended !== 'open' && seen;
  });
  await worker.stop();
  expect(trace.turns.flatMap(({ calls }) => calls.map((call) => call.status))).toEqual(['unknown', 'vetoed', 'done']);
  expect(trace.turns[0].calls[0].error).toMatch(/heartbeat/i);
  expect(readLines(path.join(dir, 'orders.jsonl')).map((order) => order.quantity)).toEqual([8, 4]);
  const scheduled = JSON.parse(download(id)).events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes ?? [],
  );
  // A lost worker is noticed by its silence, or for an activity that sends no heartbeats by its timeout.
  const noticedAfter = ({ heartbeatTimeout, startToCloseTimeout }) =>
    Number.parseFloat(heartbeatTimeout) || Number.parseFloat(startToCloseTimeout);
  expect(scheduled.map((activity) => noticedAfter(activity) <= 15)).toEqual(scheduled.map(() => true));
});
