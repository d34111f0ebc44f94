// A data converter with all three of its parts, each of which fails on a payload that is given the wrong way.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@temporalio/client';
import { AgentClient, decodePayloads, readHistoryFile, toTrace } from 'loop-veto/client';
import { createWorker, defineTools, scriptedModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import agent from '../fixtures/converter/agent.js';
import dataConverter from '../fixtures/converter/data-converter.js';
import { cliIn } from '../support/cli.js';
import { connection, scratchFolder, shared, test, unique, until } from '../support/lab.js';
import { order, turns } from '../support/shop.js';

const dir = path.join(import.meta.dirname, '../fixtures/converter');

test('every reader undoes a payload converter, external storage and a codec that uses its context', async ({ lab }) => {
  const folder = scratchFolder();
  process.env.PAYLOAD_FOLDER = folder;
  const namespace = unique('converted');
  await lab.temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  await until(() => lab.temporal.workflowService.countWorkflowExecutions({ namespace }).catch(() => false));
  const settings = { connection: await connection(), namespace, dataConverter };
  const client = new AgentClient(new Client(settings));
  const long = 'A long result. '.repeat(200);
  const tools = defineTools(agent, {
    order: ({ quantity }) => (quantity > 1 ? long : Promise.reject(new Error('lost'))),
  });
  const model = scriptedModel(turns(order(1), order(8)));
  const worker = await createWorker({ ...settings, agents: [{ dir, tools }], model });

  const id = await worker.runUntil(async () => {
    const { id, answer } = await client.start(agent, { prompt: 'Go.' });
    const [request] = await until(() => client.approvals().then((requests) => requests.length > 0 && requests));
    await client.approve(request.id, { by: 'Ada' });
    expect((await answer()).effects).toEqual([order(8)]);
    expect(await until(async () => (await client.budgets())[0])).toMatchObject({ used: 9 });
    return id;
  });
  const trace = await client.trace(id);
  expect(trace.turns.flatMap((turn) => turn.calls)).toMatchObject([
    { status: 'unknown', lastFailure: expect.stringContaining('lost') },
    { status: 'done', dispatched: { value: long } },
  ]);
  expect(await client.backtest(agent)).toMatchObject({ runs: 1, changes: [] });
  expect(fs.readdirSync(folder).length).toBeGreaterThan(0);

  const file = path.join(folder, 'run.json');
  const show = ['workflow', 'show', '-w', id, '-o', 'json', '--address', shared.address, '-n', namespace];
  fs.writeFileSync(file, execFileSync(shared.cli, show));
  const history = readHistoryFile(file);
  await expect(decodePayloads(readHistoryFile(file), dataConverter.payloadCodecs, namespace)).rejects.toThrow(
    /external storage/,
  );
  await decodePayloads(history, dataConverter, namespace);
  expect(toTrace(history)).toEqual(trace);

  const cli = cliIn(folder, { PAYLOAD_FOLDER: folder, TEMPORAL_ADDRESS: shared.address });
  const flags = ['--codec', `${dir}/data-converter.ts`, '--namespace', namespace, '--json'];
  const { stderr, json } = await cli('trace', id, file, ...flags);
  expect([stderr, json()]).toEqual(['', [trace, trace]]);
});
