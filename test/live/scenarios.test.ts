// Both scenarios against the endpoint in OPENAI_BASE_URL and the model in LOOP_VETO_MODEL.
// LIVE_API is chat, responses or anthropic.
// A model may order anything or nothing, so only what holds for every model is asserted.
import { createAnthropic } from '@ai-sdk/anthropic';
import { requestBody, traceToText } from 'loop-veto/client';
import { aiSdkModel, createWorker, defineTools, liveModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { example } from '../support/cli.js';
import { test } from '../support/lab.js';
import { complaintAbout } from '../support/provider.js';
import { callsOf } from '../support/shop.js';

const name = process.env.LOOP_VETO_MODEL;
if (!name) throw new Error('Set LOOP_VETO_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL.');
const api = process.env.LIVE_API ?? 'chat';
const body = JSON.parse(process.env.LIVE_EXTRA_BODY ?? '{}');
const settings = { maxTokens: 2000, attempts: 3 };
const anthropic = createAnthropic({
  baseURL: process.env.OPENAI_BASE_URL,
  apiKey: process.env.OPENAI_API_KEY ?? 'none',
  fetch: (url, init) => fetch(url, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), ...body }) }),
});
const model =
  api === 'anthropic'
    ? aiSdkModel(anthropic(name), { ...settings, cache: true })
    : liveModel({ ...settings, api, model: name, body });

test.for(['stop', 'continue'])(
  'with onVeto %s the budget holds, and the trace is whole',
  { timeout: 900_000 },
  async (onVeto, { lab }) => {
    const ordered = [];
    const place_order = (args) => ordered.push(args) && `ordered ${args.quantity} x ${args.item}`;
    const agents = [{ dir: example('groceries'), tools: defineTools(groceries, { place_order }) }];
    const worker = await createWorker({ ...lab.base, agents, model, taskQueue: lab.name });
    const input = { prompt: 'Order 8 bottles of milk, then order 8 more.', onVeto, maxTurns: 6, taskQueue: lab.name };
    const result = await worker.runUntil(async () => (await lab.client.start(groceries, input)).result());
    const trace = await lab.client.trace(result.id);
    console.log(traceToText(trace));

    expect(ordered.reduce((sum, { quantity }) => sum + quantity, 0)).toBeLessThanOrEqual(12);
    expect(result.effects.map(({ args }) => args)).toEqual(ordered);
    expect(result.ended === 'vetoed').toBe(onVeto === 'stop' && result.vetoes.length > 0);
    expect(complaintAbout(trace)).toBeUndefined();
    expect(trace.messages.filter(({ role }) => role === 'tool')).toHaveLength(callsOf(trace).length);
    expect(trace.usage.input).toBeGreaterThan(0);
    for (const { turn, model } of trace.turns) {
      expect(model.name).toBe(name);
      if (api !== 'anthropic') expect(JSON.parse(requestBody(trace, turn)).model).toBe(name);
    }
  },
);
