// Following a live run on a `Connection` with default settings, which takes at most 4 MB in a message.
import { Client, Connection } from '@temporalio/client';
import { AgentClient } from 'loop-veto/client';
import { expect, onTestFinished } from 'vitest';
import { gate, shared, test, until } from '../support/lab.js';
import { all, upTo } from '../support/long-runs.js';
import { order, turns } from '../support/shop.js';

const MEGABYTE = 'x'.repeat(1_000_000);

const RESOURCE_EXHAUSTED = 8;

/**
 * A client that notes each page of history that it asks for, with the ids of the events that came. Unless it is given
 * the SDK's retries, a page that is too large shows as that.
 */
async function notingClient(options = { interceptors: [] }) {
  const connection = await Connection.connect({ address: shared.address, ...options });
  onTestFinished(() => connection.close());
  const service = connection.workflowService;
  const fetchPage = service.getWorkflowExecutionHistory.bind(service);
  const pages = [];
  service.getWorkflowExecutionHistory = async (request) => {
    const noted = { size: request.maximumPageSize, ids: null };
    pages.push(noted);
    const page = await fetchPage(request).catch((error) => {
      noted.isTooLarge = error.code === RESOURCE_EXHAUSTED;
      throw error;
    });
    noted.ids = page.history.events.map(({ eventId }) => Number(eventId));
    return page;
  };
  return { client: new AgentClient(new Client({ connection })), service, pages };
}

/** A run that makes a call for each result, and is held inside those that `holds` names until they are opened. */
async function heldRun(lab, results, holds, options = { idle: '1h' }) {
  const tools = { order: async ({ quantity }) => (await holds[quantity]) ?? results[quantity - 1] };
  await lab.worker({ tools, replies: turns(...upTo(results.length).map(order)) });
  const run = await lab.start({ maxTurns: 100, ...options });
  await until(() => lab.ran.length === Number(Object.keys(holds)[0]));
  return run;
}

/** Reads on until the answer, and gives the type of each event. */
async function typesUntil(events, type = 'answer') {
  const types = [];
  while (types.at(-1) !== type) types.push((await events.next()).value.type);
  return types;
}

const countOf = (types, wanted) => types.filter((type) => type === wanted).length;

test.for([
  ['a short history', ['ok']],
  ['a history of more than 4 MB', Array(5).fill(MEGABYTE)],
])('a follower of %s gets twenty more turns in one page', async ([, before], { lab }) => {
  const held = gate();
  const run = await heldRun(lab, [...before, ...Array(20).fill('ok')], { [before.length + 1]: held });
  const { client, pages } = await notingClient();
  const events = client.follow(run.id);
  for (const _ of upTo(before.length + 1)) await typesUntil(events, 'turn');
  expect(pages.filter(({ isTooLarge }) => isTooLarge)).toEqual([]);
  held.open();
  await run.answer();

  pages.length = 0;
  expect(countOf(await typesUntil(events), 'call')).toBe(20);
  expect(pages).toHaveLength(1);
});

test.for([
  ['waits for a message', { idle: '1h' }, 'answer'],
  ['has closed', {}, 'end'],
])(
  'a follower that is megabytes behind a live run fetches each event once, when the run then %s',
  async ([, options, last], { lab }) => {
    const [first, second] = [gate(), gate()];
    const run = await heldRun(lab, ['ok', ...Array(10).fill(MEGABYTE)], { 2: first, 7: second }, options);
    const { client, pages } = await notingClient();
    const events = client.follow(run.id);
    for (const _ of upTo(2)) await typesUntil(events, 'turn');
    first.open();
    await until(() => lab.ran.length === 7);

    // Too much is unread for one page, and as much again is written while it is read.
    pages.length = 0;
    await typesUntil(events, 'call');
    const [firstUnread] = pages.flatMap((page) => page.ids ?? []);
    second.open();
    await run.answer();

    expect(countOf(await typesUntil(events, last), 'call')).toBe(9);
    const ids = pages.flatMap((page) => page.ids ?? []);
    expect(ids).toEqual(ids.map((_, index) => firstUnread + index));
    expect(pages.filter(({ isTooLarge }) => isTooLarge)).toEqual([]);
  },
);

test('a long history of more than 4 MB is followed in pages of many batches', async ({ lab }) => {
  const held = gate();
  const run = await heldRun(lab, Array(45).fill('x'.repeat(100_000)), { 45: held });
  const { client, pages } = await notingClient();
  const events = client.follow(run.id);
  for (const _ of upTo(45)) await typesUntil(events, 'turn');
  // The first page that is not for the start alone is as large as 2 MB allows, of about 300 batches in all.
  expect(pages.find(({ size }) => size > 1).size).toSatisfy((size) => size > 80 && size < 160);
  expect(pages.filter(({ isTooLarge }) => isTooLarge)).toEqual([]);
  held.open();
  expect(countOf(await typesUntil(events), 'call')).toBe(1);
});

// Last, since the SDK goes on retrying this page, and throws once the connection is closed.
test('a page that outgrows the connection just before it is fetched is read in short ones', async ({ lab }) => {
  const held = gate();
  const run = await heldRun(lab, Array(6).fill(MEGABYTE), { 1: held }, {});
  const { client, service, pages } = await notingClient({});
  const fetchPage = service.getWorkflowExecutionHistory;
  let finished = null;
  service.getWorkflowExecutionHistory = async (request) => {
    if (request.maximumPageSize > 1) {
      held.open();
      finished ??= run.result();
    }
    await finished;
    return fetchPage(request);
  };
  const types = (await all(client.follow(run.id))).map(({ type }) => type);
  expect([countOf(types, 'call'), types.at(-1)]).toEqual([6, 'end']);
  expect(pages.filter(({ size, ids }) => size === 256 && !ids)).toHaveLength(1);
});
