// What an interrupt ends, what it must leave alone, and what the record then says.
import { toTrace } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';
import { askFirst, callsOf, look, order, pay, statuses, turns } from '../support/shop.js';

const say = (lab, message, options) => lab.client.chat(lab.name, { id: lab.name, message, ...options });
const requestOf = async (lab) => (await until(() => lab.event(lab.name, 'approval').catch(() => undefined))).request;
const gistOf = async (lab) =>
  callsOf(await lab.client.trace(lab.name)).map(({ tool, args, status }) => `${tool} ${args.quantity} ${status}`);
/** A cancel reaches an activity with its next heartbeat, so without them the activity goes on to its end. */
function withoutHeartbeats(context) {
  context.heartbeat = () => {};
  return {};
}
const DEAF = { interceptors: { activity: [withoutHeartbeats] } };
const hasLanded = (lab) => async () =>
  (await lab.temporal.workflow.getHandle(lab.name).describe()).raw.pendingActivities.length === 0;

describe.concurrent('what lands after an interrupt is in no record', () => {
  test('if it is a reply', async ({ lab }) => {
    const stopped = gate();
    const provider = await providerOf(() => stopped.then(() => asks(pay(9))), asks(order(1)), says('Done.'));
    await lab.worker({ model: liveModel({ ...provider, model: 'm' }), options: DEAF });
    const first = say(lab, 'Pay.');
    await until(() => provider.requests.length > 0);
    await lab.client.interrupt(lab.name);
    await first;
    stopped.open();
    await until(hasLanded(lab));
    await say(lab, 'Order.');
    expect(await gistOf(lab)).toEqual(['order 1 done']);
  });

  test('if it is a read', async ({ lab }) => {
    const reading = gate();
    await lab.worker({ replies: turns(look(1)), tools: { look: () => reading }, options: DEAF });
    const first = say(lab, 'Look.');
    await until(() => lab.ran.length > 0);
    await lab.client.interrupt(lab.name);
    await first;
    reading.open('late');
    await until(hasLanded(lab));
    expect(await gistOf(lab)).toEqual(['look 1 failed']);
  });
});

test('a reader that finds other facts than the run took in shows no guess', async ({ lab }) => {
  const { id } = await lab.run({ replies: turns(order(1)) });
  const { events } = await lab.history(id);
  const lost = events.find((event) => event.activityTaskCompletedEventAttributes);
  expect(() => toTrace({ events: events.filter((event) => event !== lost) })).toThrow(/had taken in 3 facts.*finds 2/);
});

describe.concurrent('an approval that comes while another reply is under way', () => {
  async function approving(lab) {
    const provider = await providerOf(asks(order(5)), () => {}, says('It is ordered.'));
    await lab.worker({ hooks: askFirst, model: liveModel({ ...provider, model: 'm' }) });
    const first = say(lab, 'Order.');
    const request = await requestOf(lab);
    const story = say(lab, 'Tell a story.').catch((error) => error);
    await until(() => provider.requests.length === 2);
    await first;
    await lab.client.approve(request.id, { by: 'Ada' });
    expect(await lab.client.approvals({ agent: lab.name })).toEqual([]);
    return { story };
  }

  test('leaves the list, and runs although that reply is stopped', async ({ lab }) => {
    const { story } = await approving(lab);
    await lab.client.interrupt(lab.name);
    expect((await story).ended).toBe('interrupted');
    expect((await lab.event(lab.name, 'answer')).result.effects).toEqual([order(5)]);
  });

  test('is on record although the run is cancelled first', async ({ lab }) => {
    const { story } = await approving(lab);
    await lab.client.cancel(lab.name);
    await story;
    const [call] = callsOf(await lab.client.trace(lab.name));
    expect(call).toMatchObject({ status: 'skipped', approvals: [{ answer: { by: 'Ada' } }] });
  });
});

test('an interrupt waits for a call that was approved, and skips those behind it', async ({ lab }) => {
  const reading = gate();
  const hooks = (lv) => [
    { name: 'stock', pre: ({ tool }, run) => void (tool === 'order' && run.read('look', { quantity: 0 })) },
    lv.approval({ name: 'ask', tool: 'order' }),
  ];
  const tools = { look: () => (lab.ran.length === 2 ? reading : 9) };
  await lab.worker({ hooks, tools, replies: turns([order(5), pay(1)]), options: { maxCachedWorkflows: 0 } });
  const first = say(lab, 'Order.');
  await lab.client.approve((await requestOf(lab)).id, { by: 'Ada' });
  await until(() => lab.ran.length === 2);
  await lab.client.interrupt(lab.name);
  reading.open(9);
  expect(await first).toMatchObject({ ended: 'interrupted', effects: [order(5)] });
  expect(statuses(callsOf(await lab.client.trace(lab.name)))).toEqual(['done', 'skipped']);
});

test('large messages that arrive together are all answered', async ({ lab }) => {
  const setup = { replies: Array(12).fill('Seen.') };
  const stop = await lab.worker(setup);
  await say(lab, 'Hello.');
  await stop();
  const arrived = lab.arrivalOf(9);
  const sent = Array.from({ length: 9 }, async (_, n) => (await say(lab, `${n}`.repeat(500_000))).output);
  await arrived;
  await lab.worker(setup);
  expect(await Promise.all(sent)).toEqual(Array(9).fill('Seen.'));
  expect((await say(lab, 'Still there?')).output).toBe('Seen.');
});
