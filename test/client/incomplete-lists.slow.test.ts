// What lists and the audit do about a run that is gone, unreadable or too large for its memo.
import { Client } from '@temporalio/client';
import { AgentClient } from 'loop-veto/client';
import { consoleHandler } from 'loop-veto/http';
import { describe, expect, vi } from 'vitest';
import { cliIn } from '../support/cli.js';
import codec from '../support/codec.js';
import { gate, Lab, scratchFolder, shared, test, until } from '../support/lab.js';
import { all, executionsOf, expire, rollover, upTo } from '../support/long-runs.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { askFirst, order, pay, turns } from '../support/shop.js';

const crash = () => Promise.reject(new Error('socket hang up'));
const patiently = { timeout: 120_000 };
const auditOf = (lab, since = '1h') => all(lab.client.audit({ since, agent: lab.name }));
const pageOf = async (agents, query = '') => {
  const response = await consoleHandler({ agents, authorize: () => ({ name: 'Ann' }) })(
    new Request(`http://localhost/${query}`),
  );
  expect(response.status).toBe(200);
  return response.text();
};

describe.concurrent('the audit has a gap', () => {
  test('for a run whose first execution is gone', async ({ lab }) => {
    const { id } = await lab.run({ replies: turns(...upTo(4).map(order)) }, { rollover });
    await until(async () => (await auditOf(lab)).length >= 4);
    expect((await auditOf(lab)).map(({ kind }) => kind)).toEqual(Array(4).fill('call'));
    await expire(lab, id, (await executionsOf(lab, id)).slice(0, 1));
    expect(await auditOf(lab)).toContainEqual(
      expect.objectContaining({ kind: 'gap', run: id, reason: expect.stringContaining('did before') }),
    );
  });

  test('for a run that is deleted after it was listed', async ({ lab }) => {
    const { id } = await lab.run({ replies: turns(order(1)) });
    await until(async () => (await auditOf(lab)).length === 1);
    const service = lab.temporal.workflowService;
    const page = await service.listWorkflowExecutions({ namespace: 'default', query: `WorkflowType = '${lab.name}'` });
    await expire(lab, id, await executionsOf(lab, id));
    const workflowService = Object.create(service, { listWorkflowExecutions: { value: async () => page } });
    const client = new AgentClient(Object.create(lab.temporal, { workflowService: { value: workflowService } }));
    expect(await auditOf({ name: lab.name, client })).toMatchObject([{ kind: 'gap', status: 'missing', run: id }]);
  });
});

test('what a codec cannot decode is reported, and everything else is listed', async () => {
  const lab = await labInOwnNamespace();
  const { namespace } = lab.base;
  const sealed = await Lab.open({ namespace, dataConverter: { payloadCodecs: [codec] } });
  try {
    for (const each of [lab, sealed]) {
      await each.worker({ hooks: askFirst, tools: { pay: crash }, replies: turns(pay(1), order(2)) });
      await each.event((await each.start({ id: each.name })).id, 'approval');
      await each.client.pause(each.name, { by: 'Ann' });
    }
    const reader = sealed.client;
    await until(async () => (await reader.approvals()).length + (await reader.unknowns()).length === 4);
    await until(async () => (await reader.pauses()).length === 2);

    const wrongKey = { ...codec, decode: async (payloads) => payloads.map(refuseSealed) };
    const connection = lab.base.connection;
    const keyless = new AgentClient(
      new Client({ connection, namespace, dataConverter: { payloadCodecs: [wrongKey] } }),
    );
    for (const agents of [lab.client, keyless]) {
      const told = [];
      const onUnreadable = ({ id }) => told.push(id);
      expect(await agents.approvals({ onUnreadable })).toMatchObject([{ run: lab.name }]);
      expect(await agents.unknowns({ onUnreadable })).toMatchObject([{ run: lab.name }]);
      expect(told).toEqual([sealed.name, expect.stringContaining(`loop-veto-unknown/${sealed.name}@`)]);
      expect(await all(agents.runs())).toMatchObject([
        { id: sealed.name, ended: 'open', unreadable: expect.any(String) },
        { id: lab.name, waiting: order(2) },
      ]);
      expect(await agents.pauses()).toMatchObject([
        { by: 'Ann' },
        { agent: sealed.name, unreadable: expect.any(String) },
      ]);
      const rows = await all(agents.audit({ since: '1h' }));
      expect(rows).toContainEqual(expect.objectContaining({ kind: 'gap', status: 'unreadable', run: sealed.name }));
      expect(rows).toContainEqual(expect.objectContaining({ kind: 'call', run: lab.name }));
      expect(await pageOf(agents)).toMatch(/1 item could not be read.*>order \(/s);
      expect(await pageOf(agents, '?view=unknowns')).toMatch(/1 item could not be read.*>pay \(/s);
    }

    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    await lab.client.approvals();
    expect(warn).toHaveBeenCalledWith(expect.stringContaining(`${sealed.name} is unreadable`), 'LoopVetoWarning');
    warn.mockRestore();
    const listed = await cliIn(scratchFolder())(
      'approvals',
      '--json',
      '--address',
      shared.address,
      '--namespace',
      namespace,
    );
    expect(listed.stderr).toContain(`${sealed.name} is unreadable`);
    expect(listed.json()).toMatchObject([{ run: lab.name }]);
  } finally {
    await Promise.all([lab.close(), sealed.close()]);
  }
});

function refuseSealed(payload) {
  if (Buffer.from(payload.metadata.encoding).toString() === 'binary/encrypted') throw new Error('unknown key');
  return payload;
}

test('an unknown write is resolved in an earlier run of an id with a quote and a backslash', async ({ lab }) => {
  const [id, landed] = [`${lab.name} "a\\b"`, gate()];
  await lab.worker({ tools: { order: () => landed }, replies: turns(order(1)) });
  await lab.start({ id });
  await until(() => lab.ran.length === 1);
  await lab.temporal.workflow.getHandle(id).terminate();
  landed.open();
  await lab.temporal.workflow.execute(lab.name, { workflowId: id, taskQueue: lab.name, args: [{ prompt: 'Go.' }] });
  const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
  await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
  expect(await lab.client.unknowns({ agent: lab.name })).toEqual([]);
});

describe('arguments that are too large for a memo', () => {
  const extra = ({ z }, shop) => ({
    ...shop,
    context: z.unknown(),
    tools: { ...shop.tools, order: { description: 'Order.', input: z.object({ note: z.string() }) } },
  });
  const large = { tool: 'order', args: { note: `${'x'.repeat(100_000)} the end` } };
  const memoBytes = async (lab, workflowId) => {
    const { raw } = await lab.temporal.workflow.getHandle(workflowId).describe();
    return Object.values(raw.workflowExecutionInfo.memo?.fields ?? {}).reduce((sum, { data }) => sum + data.length, 0);
  };

  test('are given whole by each list of requests, also once the execution that asked is gone', async () => {
    const lab = await labInOwnNamespace();
    const replies = [{ calls: [large] }, ...upTo(4).flatMap((quantity) => turns(pay(quantity)))];
    await lab.worker({ hooks: askFirst, extra, replies });
    const say = (message) => lab.client.chat(lab.name, { id: lab.name, message, rollover, context: { tier: 'gold' } });
    const first = say('Order.');
    await until(async () => (await lab.client.approvals()).length === 1);
    const { request } = await lab.event(lab.name, 'approval');
    expect(request).toMatchObject({ args: large.args, context: { tier: 'gold' } });
    async function expectWhole() {
      expect(await memoBytes(lab, lab.name)).toBeLessThan(24 * 1024);
      const waiting = { ...request, lastMessage: expect.any(String), message: expect.any(Number) };
      await expect.poll(() => lab.client.approvals(), patiently).toEqual([waiting]);
      await expect.poll(() => all(lab.client.runs({ waiting: true })), patiently).toMatchObject([{ waiting }]);
      expect(await pageOf(lab.client, `?request=${encodeURIComponent(request.id)}`)).toContain('x the end');
    }
    await expectWhole();

    for (const quantity of upTo(4)) await say(`Pay ${quantity}.`);
    await first;
    const executions = await executionsOf(lab, lab.name);
    expect(executions.length).toBeGreaterThan(1);
    await expire(lab, lab.name, executions.slice(0, 1));
    await expectWhole();
    await lab.close();
  });

  test('stay out of the memo of an unknown write, which is listed, resolved and audited whole', async ({ lab }) => {
    await lab.run({ extra, tools: { order: crash }, replies: turns(large) });
    const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
    expect(write.args).toEqual(large.args);
    expect(await memoBytes(lab, `loop-veto-unknown/${write.id}`)).toBeLessThan(24 * 1024);
    await lab.client.resolve(write.id, { happened: false, by: 'Ann' });
    expect((await auditOf(lab)).at(-1)).toMatchObject({ kind: 'resolution', args: large.args });
  });
});
