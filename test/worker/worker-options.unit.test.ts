// A misspelt option would leave its default in force, such as another endpoint or no codec.
import { createTestEnvironment } from 'loop-veto/testing';
import * as worker from 'loop-veto/worker';
import { expect, test } from 'vitest';
import { agentOf } from '../support/plain.js';

const { agentsPlugin, aiSdkModel, createWorker, defineTools, fallback, liveModel, mcp, scriptedModel } = worker;
const url = 'http://127.0.0.1:9/v1';
const model = scriptedModel(['Done.']);
const sdkModel = { specificationVersion: 'v3', modelId: 'm', doGenerate() {} };
const unconnected = { nativeConnection: {}, client: { workflow: {} } };
const withWorker = async (options) => (await createTestEnvironment(unconnected)).withWorker(options);

test.each([
  ['liveModel', 'baseUrl', () => liveModel({ baseUrl: url, baseURL: url })],
  ['aiSdkModel', 'maxTokens', () => aiSdkModel(sdkModel, { maxToken: 5 })],
  ['scriptedModel', 'wordDelay', () => scriptedModel(['Done.'], { wordDelays: '1s' })],
  ['mcp', 'headers', () => mcp({ url, header: {} })],
  ['mcp', 'url', () => mcp({ uri: url })],
  ['defineTools', 'onUnknown', () => defineTools(agentOf({}), () => () => 'ok', { onUnkown() {} })],
  ['agentsPlugin', 'stream', () => agentsPlugin({ tools: [], model, streams: worker.memoryStream() })],
  ['createWorker', 'dataConverter', () => createWorker({ agents: [], dataConvertor: {} })],
  ['createWorker', 'payloadCodecs', () => createWorker({ agents: [], dataConverter: { payloadCodec: [] } })],
  ['createWorker', 'workflowModules', () => createWorker({ agents: [], interceptors: { workflowModule: [] } })],
  ['createWorker', 'tools', () => createWorker({ agents: [{ dir: '.', tool: {} }] })],
  ['withWorker', 'model', () => withWorker({ agents: [], modell: model })],
])('%s refuses an option that it does not know, and suggests %s', async (_name, meant, make) => {
  await expect(async () => make()).rejects.toThrow(`Did you mean "${meant}"?`);
});

test.each([
  ['mcp with a `url` has no option "env"', () => mcp({ url, env: {} })],
  ['mcp with a `command` has no option "headers"', () => mcp({ command: 'server', headers: {} })],
  ['mcp needs the `command`', () => mcp({})],
  ['liveModel takes its options as an object', () => liveModel('gpt-5')],
  ['fallback takes models', () => fallback(model, { attempts: 2 })],
  ['redisStream takes no options', () => worker.redisStream('redis://127.0.0.1:9', { tls: {} })],
  ['memoryStream takes no options', () => worker.memoryStream({ url })],
  ['createTestEnvironment takes no options', () => createTestEnvironment({ timeSkipping: false })],
])('an option that cannot apply is refused: %s', async (message, make) => {
  await expect(async () => make()).rejects.toThrow(message);
});
