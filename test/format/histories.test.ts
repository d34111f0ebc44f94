// Recorded histories stand for users' open runs and old traces. They are added to, and never recorded again.

import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import { budget, maxCalls, replace } from 'loop-veto';
import { backtest, readHistoryFile, toTrace } from 'loop-veto/client';
import { describe, expect, test } from 'vitest';
import agent from '../fixtures/agent/agent.js';
import desk from '../fixtures/desk/agent.js';
import errand from '../fixtures/errand/agent.js';
import { cliIn, writeFiles } from '../support/cli.js';
import { bundleOf, connection, scratchFolder } from '../support/lab.js';

const FIXTURES = path.join(import.meta.dirname, '../fixtures');
/** A copy of the recorded files, with the large ones unpacked. */
const HISTORIES = scratchFolder();
fs.cpSync(`${FIXTURES}/histories`, HISTORIES, { recursive: true });
const endingIn = (suffix) =>
  fs
    .readdirSync(HISTORIES, { recursive: true })
    .filter((name) => name.endsWith(suffix))
    .map((name) => `${HISTORIES}/${name}`);
for (const file of endingIn('.gz')) fs.writeFileSync(file.replace(/\.gz$/, ''), gunzipSync(fs.readFileSync(file)));
const files = endingIn('.json');
/** The first file of each run. Those of its later executions have a number, as in `errand.2.json`. */
const traced = files.filter((file) => !/(ledger|\.\d+)\.json$/.test(file));
const executionsOf = (first) =>
  files.filter((file) => file.replace(/\.\d+\.json$/, '.json') === first).map(readHistoryFile);
/** The runs of the agent in fixtures/agent. */
const runs = traced.filter((file) => !/(desk|errand)\.json$/.test(file));
const startOf = ({ events: [{ eventTime }] }) => Number(eventTime.seconds) + eventTime.nanos / 1e9;
const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

test('every history replays, under an agent whose tools and hooks are all different', async () => {
  await connection();
  const hooks = () => [{ name: 'new', pre: () => null.field, post: async () => null.field }];
  const histories = files.map((file) => ({ workflowId: path.basename(file, '.json'), history: readJson(file) }));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories(
    { workflowBundle: bundleOf({ name: 'fixture', hooks }, { name: 'desk', hooks }, { name: 'errand', hooks }) },
    histories,
  ))
    errors.push(error);
  expect(errors).toEqual(files.map(() => undefined));
  expect(files.length).toBeGreaterThanOrEqual(10);
});

test.for(traced.map((file) => path.relative(HISTORIES, file)))(
  '%s gives the trace that it gave when it was recorded',
  (name) => {
    const file = path.join(HISTORIES, name);
    expect(toTrace(executionsOf(file))).toMatchObject(readJson(file.replace(/json$/, 'trace')));
  },
);

describe('a back-test', () => {
  const v1 = (name) => `${HISTORIES}/v1/${name}.json`;
  const without = (name) => agent.hooks.filter((hook) => hook.name !== name);
  const limit = (max, more) =>
    budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max, ...more })(agent.tools);
  const over = (sources, changed) => {
    const stored = sources
      .map(readHistoryFile)
      .map((history) => ({ startedAt: Date.parse(toTrace(history).startedAt), load: async () => history }));
    return backtest({ ...agent, ...changed }, stored);
  };
  const gist = ({ changes }) =>
    changes.map(({ turn, before, after, rule }) => `turn ${turn}: ${before} -> ${after} by ${rule}`);

  test('with unchanged hooks reports no change, on each fixture and on all', async () => {
    for (const sources of [...runs.map((file) => [file]), runs]) expect((await over(sources, {})).changes).toEqual([]);
  });

  test('with unchanged hooks reports no change in a chat with look-ups, locks and an interrupt', async () => {
    expect((await over([`${HISTORIES}/v2/desk.json`], desk)).changes).toEqual([]);
    expect(gist(await over([`${HISTORIES}/v2/desk.json`], { ...desk, hooks: [] }))).toContain(
      'turn 1: vetoed -> allowed by in_stock',
    );
  });

  test('with unchanged hooks reports no change in a run that rolled over, from any of its executions on', async () => {
    const executions = executionsOf(`${HISTORIES}/v2/errand.json`).toSorted((a, b) => startOf(a) - startOf(b));
    expect(executions.length).toBeGreaterThan(2);
    for (const first of executions.keys()) {
      const stored = [{ startedAt: 0, load: async () => executions.slice(first) }];
      expect((await backtest(errand, stored)).changes).toEqual([]);
    }
  });

  test.for([
    ['a tighter limit', 'soft-continue', { hooks: [limit(6)] }, ['turn 1: allowed -> vetoed by limit']],
    [
      'a looser limit',
      'soft-continue',
      { hooks: [limit(16)] },
      ['turn 2: vetoed -> allowed by limit', 'turn 3: allowed -> vetoed by limit'],
    ],
    ['a hard stop', 'soft-continue', { onVeto: 'stop' }, ['turn 3: allowed -> skipped by limit']],
    [
      'no stop',
      'hard-stop',
      { hooks: [] },
      ['turn 2: vetoed -> allowed by limit', 'turn 2: skipped -> allowed by limit'],
    ],
    [
      'a replacement',
      'model-error',
      { hooks: [{ name: 'more', pre: () => replace({ quantity: 2 }) }] },
      ['turn 1: allowed -> replaced by more'],
    ],
    ['no approval', 'conversation', { hooks: without('large') }, ['turn 2: asked -> allowed by large']],
    [
      'no tidying',
      'outcomes',
      { hooks: without('tidy') },
      [
        'turn 1: withheld -> allowed by tidy',
        'turn 2: allowed -> replaced by tidy',
        'turn 3: vetoed -> allowed by tidy',
      ],
    ],
    [
      'a cap on calls',
      'shared-budget',
      { hooks: [maxCalls({ name: 'none', max: 0 })(agent.tools)] },
      Array(2).fill('turn 1: allowed -> vetoed by none'),
    ],
  ])('reports what %s would change', async ([, name, changed, expected]) => {
    expect(gist(await over([v1(name)], changed))).toEqual(expected);
  });

  test('plays a new shared budget across runs in time order', async () => {
    const report = await over([v1('soft-continue'), v1('hard-stop')], {
      hooks: [limit(12, { per: () => 'all', window: '1d' })],
    });
    expect(report.changes).toMatchObject([
      { id: 'soft-continue', turn: 1, after: 'vetoed', reason: expect.stringContaining('8 of 12 used') },
    ]);
    expect(report.rules).toEqual([{ rule: 'limit', changes: 1, runs: 1 }]);
  });

  test('can fail a CI job, with no server and no tools.ts', async () => {
    const source = fs.readFileSync(`${FIXTURES}/agent/agent.ts`, 'utf8');
    const cli = cliIn(
      writeFiles(scratchFolder(), { 'same/agent.ts': source, 'tight/agent.ts': source.replace('max: 12', 'max: 6') }),
      {},
    );
    expect(await cli('backtest', 'same', ...runs, '--fail-on-change')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('cannot be known'),
    });
    const { status, json } = await cli('backtest', 'tight', v1('soft-continue'), '--fail-on-change', '--json');
    expect([status, json()]).toMatchObject([3, { runs: 1, changes: [{ id: 'soft-continue', rule: 'limit' }] }]);
  });
});
