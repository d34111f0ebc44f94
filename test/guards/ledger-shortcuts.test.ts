// A call reaches its ledgers while its decision is stored, and leaves that to activities where it would not be safe.
import { describe, expect } from 'vitest';
import { test, until } from '../support/lab.js';
import { setupOf, useOf } from '../support/shared-budgets.js';
import { callsOf, order, statuses, turns } from '../support/shop.js';

const guards = (lv, { rule }) => [
  lv.oneAtATime({ name: `${rule}-lock`, tool: 'order', key: () => 'all' }),
  lv.budget({
    name: rule,
    tool: 'order',
    amount: (args) => args.quantity,
    max: 1e6,
    per: () => 'everyone',
    window: '1h',
  }),
];

async function ledgerActivitiesOf(lab, id) {
  const { events } = await lab.history(id);
  const names = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
  return names.flatMap((name) => /^loop-veto:(reserve|lock|release|confirm)$/.exec(name)?.[1] ?? []);
}

/** Watches the entries that a worker stores. */
function watchingEntries() {
  const entries = [];
  async function execute(input, next) {
    const stored = await next(input);
    if (stored?.next) entries.push([...stored.facts.map(({ type }) => type), stored.next.step].join(' '));
    return stored;
  }
  return { entries, activity: [() => ({ inbound: { execute } })] };
}

/** Loses the first decision to take a hold once the ledger has granted it, as a worker that died just then would. */
function losingADecision() {
  let isLost = false;
  async function execute(input, next) {
    const stored = await next(input);
    if (isLost || stored?.shortcut?.outcome !== 'granted') return stored;
    isLost = true;
    return null;
  }
  return { options: { interceptors: { activity: [() => ({ inbound: { execute } })] } }, wasLost: () => isLost };
}

describe.concurrent('a call', () => {
  test('takes and gives back a lock and a hold with no activity', async ({ lab }) => {
    await lab.worker({ hooks: guards, params: { rule: lab.name }, replies: turns(order(1)) });
    // A ledger that is slow to answer is left to an activity.
    await until(async () => {
      const { id, result } = await lab.start();
      expect((await result()).effects).toHaveLength(1);
      return (await ledgerActivitiesOf(lab, id)).length === 0;
    });
    expect((await useOf(lab)).used).toBe(lab.ran.length);
  });

  test('that is the last of its reply needs no further entry to give back its lock and its hold', async ({ lab }) => {
    const { entries, activity } = watchingEntries();
    const options = { interceptors: { activity } };
    await lab.worker({ hooks: guards, params: { rule: lab.name }, replies: turns(order(1), order(2)), options });
    // A ledger that is slow to answer is left to an activity.
    await until(async () => {
      expect((await (await lab.start()).result()).effects).toHaveLength(2);
      return entries.includes('settled unlocked confirmed model');
    });
    expect((await useOf(lab)).used).toBe((3 * lab.ran.length) / 2);
  });

  test.for([1, 2])('whose signal %i to a ledger fails sends it again', async (failing, { lab }) => {
    // A confirmation is sent at once if its window is this short.
    const hooks = (lv, { rule }) => [
      lv.oneAtATime({ name: `${rule}-lock`, tool: 'order', key: () => 'all', timeout: '1m' }),
      lv.budget({ name: rule, tool: 'order', amount: () => 1, max: 9, per: () => 'everyone', window: '90s' }),
    ];
    let signals = 0;
    const delivered = new Map();
    async function signal(input, next) {
      if (++signals === failing) throw new Error('lost');
      await next(input);
      for (const { action, id } of input.args[0]) delivered.set(`${action} ${id}`, action);
    }
    const options = { interceptors: { client: { workflow: [{ signal }] } } };
    const setup = { hooks, params: { rule: lab.name }, replies: turns(order(1), order(2)), options };
    const { trace } = await lab.run(setup);
    expect(statuses(callsOf(trace))).toEqual(['done', 'done']);
    expect([...delivered.values()].sort()).toEqual(['confirm', 'confirm', 'release', 'release']);
  });

  test('that is vetoed gives its lock back only once that decision is stored', async ({ lab }) => {
    const hooks = (lv, { rule }) => [
      lv.oneAtATime({ name: `${rule}-lock`, tool: 'order', key: () => 'all' }),
      lv.budget({ name: rule, tool: 'order', amount: () => 2, max: 1, per: () => 'everyone', window: '1h' }),
    ];
    const { id, trace } = await lab.run({ hooks, params: { rule: lab.name }, replies: turns(order(1)) });
    expect(statuses(callsOf(trace))).toEqual(['vetoed']);
    expect(await ledgerActivitiesOf(lab, id)).toContain('release');
  });

  test('that an update has brought takes its hold only once that decision is stored', async ({ lab }) => {
    await lab.worker(setupOf(lab, 10, ['Unused.']));
    const { status } = await lab.client.call(lab.name, { id: lab.name, ...order(1) });
    expect([status, await ledgerActivitiesOf(lab, lab.name)]).toEqual(['done', expect.arrayContaining(['reserve'])]);
  });

  test.for([
    ['the same amount holds it once', 5, 'done', 5],
    ['a larger amount holds that', 8, 'done', 8],
    ['an amount that does not fit is vetoed', 11, 'vetoed', 5],
  ])('whose decision is lost and made again for %s', async ([, again, status, used], { lab }) => {
    const hooks = (lv, { rule, again }) => {
      let judged = 0;
      const claim = () => ({ amount: judged++ === 0 ? 5 : again, max: 10, window: '1h' });
      return [{ name: rule, pre: ({ args }) => lv.reserve({ ...claim(), key: `order ${args.quantity}` }) }];
    };
    // Each try has a key of its own, in case the ledger was too slow for a shortcut.
    for (let key = 1, wasLost = false; !wasLost; key++) {
      const loss = losingADecision();
      await lab.close();
      const setup = { hooks, params: { rule: lab.name, again }, replies: turns(order(key)), options: loss.options };
      const { trace } = await lab.run(setup);
      wasLost = loss.wasLost();
      if (!wasLost) continue;
      const isOwn = (each) => each.rule === lab.name && each.key === `order ${key}`;
      const budget = await until(async () => (await lab.client.budgets()).find(isOwn));
      expect([statuses(callsOf(trace)), budget.used]).toEqual([[status], used]);
    }
  });

  test('leaves its ledger a slot on a worker that has only two', async ({ lab }) => {
    await lab.worker(setupOf(lab, 6, turns(order(1)), { options: { maxConcurrentWorkflowTaskExecutions: 2 } }));
    const results = await Promise.all(Array.from({ length: 8 }, async () => (await lab.start()).result()));
    expect(results.flatMap(({ vetoes }) => vetoes.map(({ reason }) => reason))).toEqual(
      Array(2).fill(expect.stringContaining('6 of 6 used')),
    );
    expect([lab.ran.length, (await useOf(lab)).used]).toEqual([6, 6]);
  });
});
