import { Agent, MCPServerStreamableHttp, OpenAIProvider, Runner, setTracingDisabled } from '@openai/agents';
import { AgentClient } from 'loop-veto/client';
import { mcpHandler, mcpRunId } from 'loop-veto/http';
import { agentsPlugin } from 'loop-veto/worker';
import { describe, expect, onTestFinished } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { mcpClient, REVISIONS, urlOf, YES } from '../support/mcp-clients.js';
import { asks, providerOf, says } from '../support/provider.js';
import { askFirst, callsOf, limit, look, order, statuses } from '../support/shop.js';

const confirm = (lv) => [lv.approval({ name: 'confirm', tool: 'order', from: 'user', reason: 'it costs money' })];
const as = (who) => ({ 'x-who': JSON.stringify(who) });
const ADA = as({ user: 'ada', session: 'one' });
const authorize = (request) => JSON.parse(request.headers.get('x-who'));

/** A worker with no model, and a handler in front of it. */
async function open(lab, recipe = {}, options = {}) {
  const tools = lab.toolset(recipe);
  await lab.worker({ ...recipe, model: null, options: { plugins: [agentsPlugin({ tools: [tools] })] } });
  const errors = [];
  const settings = { agents: lab.client, agent: tools.agent, authorize, onVeto: 'continue' };
  const handler = () => mcpHandler({ ...settings, onError: (error) => errors.push(error), ...options });
  return { url: await urlOf(handler()), handler, errors, id: mcpRunId(lab.name, 'ada', 'one') };
}

const post = (url, body, { headers = ADA } = {}) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
const rpc = ({ tool, args }) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: tool, arguments: args },
});

describe.each(REVISIONS)('a client of revision %s over HTTP', (revision) => {
  test('is given the tools that its context offers, with schemas and hints', async ({ lab }) => {
    const extra = ({ z }, agent) => ({
      ...agent,
      context: z.object({ pays: z.boolean().default(true) }),
      tools: { ...agent.tools, pay: { ...agent.tools.pay, offered: (context) => context.pays } },
    });
    const { url } = await open(lab, { extra });
    const connect = (context) => mcpClient(revision, { url, headers: as({ user: 'ada', session: 'one', context }) });
    const { tools } = await (await connect({})).client.listTools();
    expect(tools).toMatchObject([
      { name: 'order', annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false } },
      { name: 'pay', annotations: { readOnlyHint: false, idempotentHint: true } },
      { name: 'look', description: 'Look.', annotations: { readOnlyHint: true } },
    ]);
    expect(tools[0].inputSchema).toMatchObject({
      properties: { quantity: { type: 'number' } },
      required: ['quantity'],
    });

    const { client, call } = await connect({ pays: false });
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['order', 'look']);
    expect(await call({ tool: 'pay', args: { quantity: 1 } })).toMatchObject({ isError: true });
    expect(lab.ran).toEqual([]);
  });

  test('gets refusals as results, and no fresh limit by connecting again', async ({ lab }) => {
    const { url, id, errors } = await open(lab, { hooks: limit });
    const { call } = await mcpClient(revision, { url, headers: ADA });
    expect(await call(order(8))).toEqual({ text: 'did 8', isError: false });
    expect(await call(order('many'))).toEqual({ text: expect.stringContaining('quantity'), isError: true });
    expect(await call({ tool: 'steal' })).toEqual({ text: expect.stringContaining('steal'), isError: true });
    const again = await mcpClient(revision, { url, headers: ADA });
    expect(await again.call(order(7))).toEqual({ text: expect.stringContaining('12'), isError: true });
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['done', 'invalid', 'invalid', 'vetoed']);
    expect([lab.quantities, errors]).toEqual([[8], []]);
  });

  test("asks its user, and the call runs only on the user's yes", async ({ lab }) => {
    const { url } = await open(lab, { hooks: confirm });
    const answers = [
      YES,
      { action: 'decline' },
      { action: 'accept', content: { allow: false } },
      { action: 'cancel' },
      YES,
    ];
    const forms = [];
    const { call } = await mcpClient(revision, { url, headers: ADA, ask: (form) => answers[forms.push(form) - 1] });
    expect(await call(order(1))).toEqual({ text: 'did 1', isError: false });
    expect(forms[0].message).toMatch(/order {"quantity":1}.*it costs money/);
    for (const denied of [2, 3]) {
      expect(await call(order(denied))).toEqual({ text: expect.stringMatching(/ada/), isError: true });
    }
    expect(await call(order(4))).toEqual({ text: expect.stringMatching(/wait.*the user/), isError: true });
    expect(lab.quantities).toEqual([1]);
    expect(await call(order(4))).toEqual({ text: 'did 4', isError: false });
    expect(lab.quantities).toEqual([1, 4]);
  });

  test('that cannot ask is told for whom the call waits, and gets its outcome by calling again', async ({ lab }) => {
    const { url } = await open(lab, { hooks: confirm });
    const { call } = await mcpClient(revision, { url, headers: ADA });
    expect(await call(order(1))).toEqual({ text: expect.stringMatching(/wait.*the user/), isError: true });
    const request = await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]);
    await lab.client.approve(request.id, { by: 'ada' });
    await until(() => lab.ran.length > 0);
    expect(await call(order(1))).toEqual({ text: 'did 1', isError: false });
    expect(lab.quantities).toEqual([1]);
  });

  test.for([
    ['that can ask', () => YES],
    ['that cannot ask', undefined],
  ])('%s cancels nothing by leaving, and its next try gets the outcome', async ([, ask], { lab }) => {
    const held = gate();
    const { url, id, errors } = await open(lab, { tools: { order: () => held } });
    const { client, call } = await mcpClient(revision, { url, headers: ADA, ask });
    const lost = call(order(1)).catch(() => {});
    await until(() => lab.ran.length > 0);
    // The gate tells the run that its client has left.
    await Promise.all([lab.arrivalOf(1), client.close(), lost]);
    held.open('ordered');
    await lab.event(id, 'call');
    const next = await mcpClient(revision, { url, headers: ADA });
    expect(await next.call(order(1))).toEqual({ text: 'ordered', isError: false });
    expect([lab.quantities, errors]).toEqual([[1], []]);
  });

  test("is not asked about a request that is somebody else's to answer", async ({ lab }) => {
    const { url } = await open(lab, { hooks: askFirst });
    const forms = [];
    const { call } = await mcpClient(revision, { url, headers: ADA, ask: (form) => forms.push(form) && YES });
    expect(await call(order(1))).toEqual({ text: expect.stringMatching(/wait.*a person/), isError: true });
    expect([forms, lab.ran]).toEqual([[], []]);
  });
});

describe('mcpHandler', () => {
  test('gives each user, session and tenant a run of their own', async ({ lab }) => {
    const { url } = await open(lab, { hooks: limit });
    const ada = { user: 'ada', session: 'one' };
    for (const who of [ada, ada, { ...ada, user: 'bo' }, { ...ada, session: 'two' }, { ...ada, tenant: 'acme' }]) {
      await (await post(url, rpc(order(12)), { headers: as(who) })).text();
    }
    const ids = [
      ['ada', 'one'],
      ['bo', 'one'],
      ['ada', 'two'],
      ['ada', 'one', 'acme'],
    ].map((who) => mcpRunId(lab.name, ...who));
    expect(lab.ran.map(({ workflowId }) => workflowId)).toEqual(ids);
    expect(callsOf(await lab.client.forTenant('acme').trace(ids[3]))).toHaveLength(1);
  });

  test('takes a JSON-RPC id for no call id', async ({ lab }) => {
    const { url } = await open(lab);
    for (const quantity of [1, 1, 2]) await (await post(url, rpc(order(quantity)))).text();
    expect(lab.quantities).toEqual([1, 1, 2]);
  });

  test('refuses a request with no authority, a foreign origin or a bad body', async ({ lab }) => {
    const { url, errors } = await open(lab, {}, { maxBodyBytes: 500 });
    const statusOf = async (...request) => (await post(url, ...request)).status;
    expect(await statusOf(rpc(order(1)), { headers: {} })).toBe(401);
    expect(await statusOf(rpc(order('x'.repeat(500))))).toBe(413);
    expect(await statusOf('{')).toBe(400);
    expect(await statusOf(rpc(order(1)), { headers: { ...ADA, 'content-type': 'text/plain' } })).toBe(415);
    expect(await statusOf(rpc(order(1)), { headers: { ...ADA, origin: 'https://other.example' } })).toBe(403);
    expect(errors).toEqual([]);
    expect(await statusOf(rpc(order(1)), { headers: as({ user: 'ada' }) })).toBe(500);
    expect(errors).toMatchObject([{ message: expect.stringMatching(/authorize.*session/) }]);
    expect(lab.ran).toEqual([]);
  });

  test("gives a hard stop's reason to later calls, and says when a run is closed", async ({ lab }) => {
    const { url } = await open(lab, { hooks: limit }, { onVeto: 'stop' });
    const { call } = await mcpClient(REVISIONS[1], { url, headers: ADA });
    await call(order(13));
    expect(await call(look(1))).toEqual({ text: expect.stringContaining('12'), isError: true });

    const other = await mcpClient(REVISIONS[1], { url, headers: as({ user: 'ada', session: 'two' }) });
    await other.call(look(2));
    await lab.client.cancel(mcpRunId(lab.name, 'ada', 'two'));
    await lab.client.result(mcpRunId(lab.name, 'ada', 'two')).catch(() => {});
    expect(await other.call(look(3))).toEqual({ text: expect.stringContaining('closed'), isError: true });
    expect(lab.quantities).toEqual([2]);
  });

  test('serves a client whose session of the protocol another process holds', async ({ lab }) => {
    const { handler } = await open(lab, { hooks: confirm });
    let present = handler();
    const url = await urlOf((request) => present(request));
    const { call } = await mcpClient(REVISIONS[0], { url, headers: ADA, ask: () => YES });
    present = handler();
    expect(await call(look(1))).toEqual({ text: 'did 1', isError: false });
    expect(await call(order(2))).toEqual({ text: expect.stringMatching(/wait.*the user/), isError: true });
  });

  test('says in a result whether the call may still run, if no worker is there', async ({ lab }) => {
    const errors = [];
    const agent = agentOf({ name: lab.name });
    const url = await urlOf(
      mcpHandler({ agents: lab.client, agent, authorize, onError: (error) => errors.push(error) }),
    );
    const { call } = await mcpClient(REVISIONS[1], { url, headers: ADA });
    expect(await call(order(1))).toEqual({ text: expect.stringMatching(/worker.*may still run/is), isError: true });
    expect(errors).toMatchObject([{ name: 'GateError' }]);
  });

  test('checks its options when it is made', ({ lab }) => {
    const make = (options) => () =>
      mcpHandler({ agents: new AgentClient(lab.temporal), agent: agentOf({}), authorize, ...options });
    const agent = agentOf({ hooks: () => [{ name: 'polite', reply() {} }] });
    expect(make({ agent })).toThrow(/polite.*unchecked/);
    expect(make({ agent, unchecked: ['polite'] })).not.toThrow();
    expect(make({ agent: 'shop' })).toThrow(/not its name/);
    expect(make({ authorize: undefined })).toThrow(/needs `authorize`/);
    expect(make({ onveto: 'stop' })).toThrow(/Did you mean "onVeto"/);
    expect(make({ idle: 'soon' })).toThrow(/soon/);
  });
});

test('an agent of the OpenAI Agents SDK reads results and vetoes through MCP', async ({ lab }) => {
  const { url } = await open(lab, { hooks: limit });
  const { baseUrl, requests } = await providerOf(asks(order(8)), asks(order(7)), says('I ordered 8.'));
  setTracingDisabled(true);
  const shop = new MCPServerStreamableHttp({ url, requestInit: { headers: ADA } });
  await shop.connect();
  onTestFinished(() => shop.close());
  const modelProvider = new OpenAIProvider({ baseURL: baseUrl, apiKey: 'none', useResponses: false });
  const buyer = new Agent({ name: 'buyer', model: 'scripted', mcpServers: [shop] });
  const { finalOutput } = await new Runner({ modelProvider, tracingDisabled: true }).run(buyer, 'Order 15.');

  expect(finalOutput).toBe('I ordered 8.');
  expect(requests[0].body.tools.map((tool) => tool.function.name)).toEqual(['order', 'pay', 'look']);
  const told = requests[2].body.messages
    .filter(({ role }) => role === 'tool')
    .map(({ content }) => JSON.stringify(content));
  expect(told).toEqual([expect.stringContaining('did 8'), expect.stringContaining('12')]);
  expect(lab.quantities).toEqual([8]);
});

test('a worker with no model fails a run that needs one, and says why', async ({ lab }) => {
  await open(lab);
  await expect((await lab.start()).result()).rejects.toThrow(/needs a model, and its worker has none/);
});
