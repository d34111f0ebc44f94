import { addAmounts, ask, cardNumbers, deadline, formatDuration, lock, reserve, shadow, toMs } from 'loop-veto';
import { linesOf } from 'loop-veto/browser';
import {
  AgentClient,
  backtest,
  backtestChatLog,
  decodePayloads,
  gatedTools,
  requestBody,
  toTrace,
  traceToHtml,
  traceToText,
} from 'loop-veto/client';
import { chatHandler, chatRunId, consoleHandler, mcpHandler, mcpRunId } from 'loop-veto/http';
import { defineCheck, formatCheck, simulate } from 'loop-veto/testing';
import { agentsPlugin, defineTools, later, liveModel, scriptedModel } from 'loop-veto/worker';
import { agentWorkflow } from 'loop-veto/workflow';
import { expect } from 'vitest';
import { agentOf, test } from '../support/lab.js';

async function expectRefusals(cases) {
  for (const [words, use] of cases) {
    await expect.soft(Promise.resolve().then(use), String(use)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining(words),
    });
  }
}

test('a bad duration is a UsageError wherever it is given', async ({ lab: { client, name } }) => {
  const soon = 'soon';
  const uses = [
    () => toMs(soon),
    () => ask('Why?', { timeout: soon }),
    () => lock({ key: 'a', timeout: soon }),
    () => reserve({ key: 'a', amount: 1, max: 1, window: soon }),
    () => deadline({ name: 'late', after: soon }),
    () => later({ timeout: soon }),
    () => liveModel({ model: 'any', baseUrl: 'http://127.0.0.1:9/v1', apiKey: 'none', timeout: soon }),
    () => scriptedModel(['Hello.'], { wordDelay: soon }),
    () => client.start(name, { prompt: 'Go.', idle: soon }),
    () => client.call(name, { id: name, tool: 'order', timeout: soon }),
    () => client.runs({ since: soon }).next(),
  ];
  await expectRefusals(uses.map((use) => ['"soon" is no duration', use]));
});

test('a function refuses an argument that is missing or of the wrong kind', async ({ lab: { client, name } }) => {
  const agent = agentOf({ name });
  await expectRefusals([
    ['lock takes its options', () => lock()],
    ['reserve takes its options', () => reserve()],
    ['simulate takes its options', () => simulate(agent)],
    ['gatedTools takes its options', () => gatedTools(client, agent)],
    ['agentsPlugin takes its options', () => agentsPlugin()],
    ['`defineTools`', () => agentsPlugin({ tools: [agent] })],
    ['the agent itself', () => simulate(name, { replies: ['Hello.'] })],
    ['the agent itself', () => defineCheck(name, {})],
    ['the agent itself', () => defineTools(name, {})],
    ['got no function', () => defineTools(agent)],
    ['the agent itself', () => agentWorkflow(name)],
    ['the agent itself', () => backtest(name, [])],
    ['a list of stored runs', () => backtest(agent)],
    ['the agent itself', () => backtestChatLog(name, 'log.jsonl')],
    ["a file's path", () => backtestChatLog(agent)],
    ...[chatHandler, mcpHandler, consoleHandler].map((handler) => [`${handler.name} takes its options`, handler]),
    ...[chatRunId, mcpRunId].map((idOf) => ['or its name', idOf]),
    ['an AgentClient', () => gatedTools(client.temporal, agent, { id: name })],
    ['`Client`', () => new AgentClient(client.temporal.connection)],
    ['a hook or a guard', () => shadow()],
    ['without calling it', () => cardNumbers()],
    ['a list of numbers', () => addAmounts(1, 2)],
    ['milliseconds', () => formatDuration('1h')],
    ['the report', () => formatCheck(Promise.resolve())],
    ['one message', () => linesOf([])],
    ['the start of a workflow', () => toTrace()],
    ['a list of codecs', () => decodePayloads({ events: [] })],
    ['a list of traces', () => traceToHtml({ turns: [] })],
    ['needs a trace', () => traceToHtml([{ events: [] }])],
    ['needs a trace', () => traceToText({ events: [] })],
    ['needs a trace', () => requestBody(name, 1)],
  ]);
});

test('the client refuses a bad argument before Temporal does', async ({ lab: { client, name } }) => {
  const agent = agentOf({ name });
  const by = 'Ann';
  const byId = ['result', 'cancel', 'interrupt', 'trace', 'request'];
  await expectRefusals([
    ...byId.flatMap((method) => [undefined, '', { id: name }].map((id) => ['The id must', () => client[method](id)])),
    ['The id must', () => client.send(undefined, 'Go.')],
    ['The id must', () => client.approve(undefined, { by })],
    ['The id must', () => client.follow().next()],
    ['a UUID', () => client.trace(name, 'latest')],
    ["An exchange's number", () => client.exchange(name, 0)],
    ...['start', 'chat', 'call'].map((method) => [`${method} takes its options`, () => client[method](name)]),
    ['audit takes its options', () => client.audit().next()],
    ['or its name', () => client.start(undefined, { prompt: 'Go.' })],
    ['or its name', () => client.pause(undefined, { by })],
    ['the agent itself', () => client.call({}, { id: name, tool: 'order' })],
    ['the agent itself', () => client.backtest(name)],
    ...['approvals', 'unknowns', 'pauses'].map((method) => ["an agent's name", () => client[method]({ agent })]),
    ["an agent's name", () => client.audit({ since: '1h', agent }).next()],
    ['`ended` must be one of', () => client.runs({ ended: 'canceled' }).next()],
    ['`taskQueue`', () => client.start(name, { prompt: 'Go.', taskQueue: '' })],
    ['an AbortSignal', () => client.chat(name, { id: name, message: 'Go.', signal: new AbortController() })],
    ['an AbortSignal', () => client.call(name, { id: name, tool: 'order', signal: new AbortController() })],
    ['an AbortSignal', () => client.follow(name, { signal: new AbortController() }).next()],
    ['as JSON', () => client.start(name, { prompt: 'Go.', context: { cents: 1n } })],
    ['as JSON', () => client.call(name, { id: name, tool: 'order', args: { cents: 1n } })],
    ['as JSON', () => client.approve(`${name}#1`, { by, args: { cents: 1n } })],
  ]);
});
