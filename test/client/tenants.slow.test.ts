// One tenant reaches for another's runs, with every method of the client.
import { AgentClient, memoryStream } from 'loop-veto/client';
import { later } from 'loop-veto/worker';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import codec from '../support/codec.js';
import { agentOf, Lab, unique, until } from '../support/lab.js';
import { all, rollover, upTo } from '../support/long-runs.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { askFirst, order, pay, turns } from '../support/shop.js';

const stream = memoryStream();
const by = 'Ann';
const tools = {
  pay: ({ quantity }) => (quantity === 1 ? Promise.reject(new Error('lost')) : later({ timeout: '1h' })),
};
const outcomeOf = (promise) =>
  promise.then(
    (value) => ({ value }),
    ({ name, code, message }) => ({ name, code, message }),
  );

let [lab, agents, theirs] = [];

/** A conversation with an unknown write, a write whose outcome is to come, and a request that waits. */
async function busyChat(client, id) {
  await client.start(lab.name, { id, prompt: 'Go.', idle: '1h', user: 'Uma' });
  const { request } = await lab.event(id, 'approval');
  const write = await until(async () => (await client.unknowns()).find(({ run }) => run === id));
  const { runId } = await lab.temporal.workflow.getHandle(id).describe();
  return { id, runId, request: request.id, write: write.id, promised: lab.ran.at(-1).id };
}

beforeAll(async () => {
  lab = await labInOwnNamespace();
  agents = new AgentClient(lab.temporal, { stream });
  await lab.worker({ hooks: askFirst, tools, replies: turns(pay(1), pay(2), order(3)) });
  theirs = await busyChat(agents.forTenant('globex'), 'theirs');
  const cutOff = await busyChat(agents.forTenant('globex'), 'theirs-cut-off');
  await lab.temporal.workflow.getHandle(cutOff.id).terminate();
  await until(async () => (await agents.unknowns()).length === 3 && (await agents.approvals()).length === 1);

  const sealed = await Lab.open({ namespace: lab.base.namespace, dataConverter: { payloadCodecs: [codec] } });
  await sealed.client.forTenant('globex').start(lab.name, { id: 'theirs-sealed', prompt: 'Go.', taskQueue: 'none' });
  await until(async () => (await all(agents.runs())).some(({ unreadable }) => unreadable));
});
afterAll(() => lab.close());

async function deltasHeard(client, { id }) {
  const listening = new AbortController();
  const deltas = await client.deltas(id, listening.signal);
  const delta = { exchange: 1, turn: 1, attempt: 'a', offset: 0, text: 'Hello' };
  await stream.publish(`loop-veto:${lab.base.namespace}:${id}`, JSON.stringify(delta));
  await new Promise(setImmediate);
  listening.abort();
  return all(deltas);
}

/** A list, and what it reports as unreadable. */
const listed = (method) => async (client) => {
  const unreadable = [];
  return [...(await client[method]({ onUnreadable: (each) => unreadable.push(each) })), ...unreadable];
};

const NOT_FOUND = { code: 'not_found' };
const EMPTY = { value: [] };
/** For each method, what comes of a try at another tenant's run. Each gives just the same for a missing run. */
const REACHES = {
  send: [NOT_FOUND, (client, { id }) => client.send(id, 'Hello.')],
  post: [NOT_FOUND, (client, { id }) => client.post(id, 'x'.repeat(100_000))],
  exchange: [NOT_FOUND, (client, { id }) => client.exchange(id, 1)],
  result: [NOT_FOUND, (client, { id }) => client.result(id)],
  follow: [NOT_FOUND, (client, { id }) => all(client.follow(id))],
  interrupt: [NOT_FOUND, (client, { id }) => client.interrupt(id)],
  cancel: [NOT_FOUND, (client, { id }) => client.cancel(id)],
  trace: [NOT_FOUND, (client, { id, runId }) => client.trace(id).catch(() => client.trace(id, runId))],
  request: [NOT_FOUND, (client, { request }) => client.request(request)],
  approve: [NOT_FOUND, (client, { request }) => client.approve(request, { by })],
  deny: [NOT_FOUND, (client, { request }) => client.deny(request, { by })],
  resolve: [NOT_FOUND, (client, { write }) => client.resolve(write, { happened: false, by })],
  complete: [
    NOT_FOUND,
    (client, { promised, write }) =>
      client.complete(promised, { result: 1 }).catch(() => client.complete(write, { result: 1 })),
  ],
  deltas: [EMPTY, deltasHeard],
  runs: [EMPTY, (client) => all(client.runs())],
  approvals: [EMPTY, listed('approvals')],
  unknowns: [EMPTY, listed('unknowns')],
  audit: [EMPTY, (client) => all(client.audit({ since: '1h' }))],
  backtest: [{ value: { runs: 0 } }, (client) => client.backtest(agentOf({ name: lab.name }))],
  forTenant: [{ code: 'forbidden' }, async (client) => client.forTenant('globex')],
};
/** These have tests of their own below, and `call` has one beside the gate's. */
const OTHERS = ['constructor', 'tenant', 'start', 'chat', 'call', 'pause', 'resume', 'pauses', 'budgets'];

const historyLength = async (id) => (await lab.temporal.workflow.getHandle(id).describe()).historyLength;

test('every method of the client is tried', () => {
  expect([...Object.keys(REACHES), ...OTHERS].sort()).toEqual(Object.getOwnPropertyNames(AgentClient.prototype).sort());
});

describe.for([['acme'], [null]])("to the tenant %s, another's run is a missing one", ([tenant]) => {
  test.for(Object.entries(REACHES))('in %s', async ([, [expected, reach]]) => {
    const client = agents.forTenant(tenant);
    const renamed = (value) => JSON.parse(JSON.stringify(value).replaceAll('theirs', 'absent'));
    const before = await historyLength(theirs.id);
    const outcome = await outcomeOf(reach(client, theirs));
    expect(outcome).toMatchObject(expected);
    expect(renamed(outcome)).toEqual(renamed(await outcomeOf(reach(client, renamed(theirs)))));
    expect(await historyLength(theirs.id)).toBe(before);
  });

  test('though its id cannot be used again', async () => {
    const [client, { id }] = [agents.forTenant(tenant), theirs];
    const before = await historyLength(id);
    await expect(client.start(lab.name, { id, prompt: 'Go.' })).rejects.toThrow('has been used');
    await expect(client.chat(lab.name, { id, message: 'Go.', user: 'Uma' })).rejects.toMatchObject(NOT_FOUND);
    expect(await historyLength(id)).toBe(before);
  });

  test('and lists neither describe it nor read its history', async () => {
    const names = ['describeWorkflowExecution', 'getWorkflowExecutionHistory'];
    const spies = names.map((name) => vi.spyOn(lab.temporal.workflowService, name));
    onTestFinished(() => void vi.restoreAllMocks());
    for (const name of ['runs', 'approvals', 'unknowns', 'audit']) await REACHES[name][1](agents.forTenant(tenant));
    expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  });

  test('and no run can be started for another', async () => {
    const client = agents.forTenant(tenant);
    const refusal = { code: 'forbidden' };
    await expect(client.start(lab.name, { prompt: 'Go.', tenant: 'globex' })).rejects.toMatchObject(refusal);
    await expect(client.chat(lab.name, { id: 'new', message: 'Go.', tenant: 'globex' })).rejects.toMatchObject(refusal);
  });
});

test('a tenant sees pauses, but cannot pause, resume or list budgets', async () => {
  const [client, agent] = [agents.forTenant('acme'), unique('other')];
  const pause = await agents.forTenant(null).pause(agent, { by, force: true });
  expect(await client.pauses({ agent })).toEqual([pause]);
  for (const refused of [
    () => client.pause(agent, { by }),
    () => client.resume(agent, { by }),
    () => client.budgets(),
  ]) {
    await expect(refused()).rejects.toMatchObject({ code: 'forbidden' });
  }
  await agents.forTenant(null).resume(agent, { by });
  expect([client.tenant, agents.forTenant(null).tenant, agents.tenant]).toEqual(['acme', null, undefined]);
});

test.for([[undefined], [''], [7]])('forTenant refuses %j, which would see everything or nothing', ([name]) => {
  expect(() => agents.forTenant(name)).toThrow("takes a tenant's name");
});

test('an id that another tenant takes just after the check is not reached', async () => {
  const service = lab.temporal.workflowService;
  const describeWorkflow = service.describeWorkflowExecution.bind(service);
  onTestFinished(() => void vi.restoreAllMocks());
  const begin = (tenant, id) => agents.forTenant(tenant).start(lab.name, { id, prompt: 'Go.', taskQueue: 'none' });
  /** After the nth look at the id, the run is replaced by one of another tenant. */
  function replaceAfter(looks, id) {
    let seen = 0;
    vi.spyOn(service, 'describeWorkflowExecution').mockImplementation((request) =>
      describeWorkflow(request).finally(async () => {
        if (++seen !== looks) return;
        await lab.temporal.workflow.start(lab.name, {
          ...{ workflowId: id, taskQueue: 'none', workflowIdConflictPolicy: 'TERMINATE_EXISTING' },
          args: [{ prompt: 'Go.', tenant: 'globex' }],
        });
      }),
    );
  }
  const client = agents.forTenant('initech');
  const tries = [
    [false, 1, (id) => client.chat(lab.name, { id, message: 'Hello.' })],
    [true, 1, (id) => client.post(id, 'Hello.')],
    [true, 2, (id) => client.cancel(id)],
  ];
  for (const [exists, looks, reach] of tries) {
    const id = unique('race');
    if (exists) await begin('initech', id);
    replaceAfter(looks, id);
    await expect(reach(id)).rejects.toThrow(/There is no run|not found/);
    vi.restoreAllMocks();
    expect(await historyLength(id)).toBe(2);
  }
});

test('a tenant can do all of that with its own run', async () => {
  const client = agents.forTenant('globex');
  expect(await deltasHeard(client, theirs)).toMatchObject([{ text: 'Hello' }]);
  expect(await client.approvals()).toMatchObject([{ id: theirs.request, tenant: 'globex', user: 'Uma' }]);
  expect(await client.unknowns()).toMatchObject(Array(3).fill({ tenant: 'globex', user: 'Uma' }));
  await client.resolve(theirs.write, { happened: false, by });
  await client.complete(theirs.promised, { result: 'paid' });
  await client.approve(theirs.request, { by });
  await until(async () => (await client.request(theirs.request)).call.status === 'done');
  await client.cancel(theirs.id);
  await expect(client.result(theirs.id)).rejects.toMatchObject({ ended: 'cancelled' });
  expect(await all(client.audit({ since: '1h' }))).toContainEqual(
    expect.objectContaining({ run: theirs.id, approver: by }),
  );
});

test("a tenant's conversation stays its own through rollovers, under a codec", async () => {
  const sealed = await Lab.open({ dataConverter: { payloadCodecs: [codec] } });
  onTestFinished(() => sealed.close());
  await sealed.worker({ replies: upTo(8).map((number) => `Reply ${number}.`) });
  const [client, id] = [sealed.client.forTenant('acme'), unique('chat')];
  for (const number of upTo(8)) {
    expect((await client.chat(sealed.name, { id, message: 'Hi.', rollover })).output).toBe(`Reply ${number}.`);
  }
  const { runId, raw } = await sealed.temporal.workflow.getHandle(id).describe();
  expect(runId).not.toBe(raw.workflowExecutionInfo.firstRunId);
  expect((await client.trace(id)).turns).toHaveLength(8);
  await expect(sealed.client.forTenant(null).trace(id)).rejects.toMatchObject(NOT_FOUND);
});
