// Recorded histories stand for users' open runs and old traces. They are added to, and never recorded again.

import fs from 'node:fs';
import path from 'node:path';
import { Worker } from '@temporalio/worker';
import { budget, maxCalls, replace } from 'loop-veto';
import { backtest, readHistoryFile, toTrace } from 'loop-veto/client';
import { describe, expect, test } from 'vitest';
import agent from '../fixtures/agent/agent.js';
import clerk from '../fixtures/clerk/agent.js';
import desk from '../fixtures/desk/agent.js';
import errand from '../fixtures/errand/agent.js';
import { cliIn, writeFiles } from '../support/cli.js';
import { bundleOf, connection, scratchFolder } from '../support/lab.js';
import { callsOf } from '../support/shop.js';
import { executionsOf, FIXTURES, files, HISTORIES, nameOf, ranIn, readJson, runsOf, traced } from './recorded.js';

/** The runs of the agent in fixtures/agent. */
const runs = runsOf('fixture');

test('every history replays, under an agent whose tools and hooks are all different', async () => {
  await connection();
  const hooks = () => [{ name: 'new', pre: () => null.field, post: async () => null.field }];
  const histories = files.map((file) => ({ workflowId: path.basename(file, '.json'), history: readJson(file) }));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories(
    { workflowBundle: bundleOf(...['fixture', 'desk', 'errand', 'clerk'].map((name) => ({ name, hooks }))) },
    histories,
  ))
    errors.push(error);
  expect(errors.flatMap((error, index) => (error ? `${nameOf(files[index])}: ${error.message}` : []))).toEqual([]);
  expect(errors).toHaveLength(files.length);
  expect(files.length).toBeGreaterThanOrEqual(10);
});

/** The release put a notice between a call and its result here. It is read as coming after, so that the chat can go on. */
const NOTICE_BEFORE_RESULT = ['v2-release/interrupted-retry.json', 'v2-release/handed-interrupt.json'];

// The one exception is v2-release/overtaken-reply.trace, which was written by hand from what the tools did. The release
// read the abandoned reply as a turn, and so gave each later call the outcome of another.
test.for(traced.map(nameOf))('%s gives the trace that it gave when it was recorded', (name) => {
  const file = path.join(HISTORIES, name);
  const recorded = readJson(file.replace(/json$/, 'trace'));
  if (NOTICE_BEFORE_RESULT.includes(name)) {
    const result = recorded.messages.findLastIndex(({ role }) => role === 'tool');
    recorded.messages.splice(result - 1, 0, ...recorded.messages.splice(result, 1));
  }
  expect(toTrace(executionsOf(file))).toMatchObject(recorded);
});

test.for(runsOf('clerk').map(nameOf))(
  'the trace of %s has the writes that the tools recorded, and no other',
  (name) => {
    const file = path.join(HISTORIES, name);
    const calls = callsOf(toTrace(executionsOf(file))).filter(({ tool }) => tool !== 'final_answer');
    const begun = calls.filter(
      ({ idempotencyKey, status }) => idempotencyKey && !['skipped', 'vetoed'].includes(status),
    );
    expect(new Set(begun.map(({ idempotencyKey: key, tool, args }) => ({ key, tool, args })))).toEqual(
      new Set(ranIn(file).map(({ key, tool, args }) => ({ key, tool, args }))),
    );
    // Every call that the model is shown to have asked for was judged.
    expect(calls.filter(({ decisions }) => decisions.length === 0)).toEqual([]);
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

  test.for(runsOf('desk').map(nameOf))(
    'finds the vetoes of a chat with look-ups, locks and an interrupt: %s',
    async (name) => {
      expect(gist(await over([path.join(HISTORIES, name)], { ...desk, hooks: [] }))).toContain(
        'turn 1: vetoed -> allowed by in_stock',
      );
    },
  );

  test.for([desk, errand, clerk].flatMap((each) => runsOf(each.name).map((file) => [nameOf(file), each])))(
    'with unchanged hooks reports no change in %s, from any of its executions on',
    async ([name, unchanged]) => {
      const executions = executionsOf(path.join(HISTORIES, name));
      for (const first of executions.keys()) {
        const stored = [{ startedAt: 0, load: async () => executions.slice(first) }];
        expect(await backtest(unchanged, stored)).toMatchObject({ runs: 1, changes: [] });
      }
    },
  );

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
