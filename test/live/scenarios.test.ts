// Both scenarios against the endpoint in OPENAI_BASE_URL and the model in LOOP_VETO_MODEL.
// A model may order anything or nothing, so only what holds for every model is asserted.
import { requestBody, traceToText } from 'loop-veto/client';
import { createWorker, defineTools, liveModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { example } from '../support/cli.js';
import { test } from '../support/lab.js';
import { complaintAbout } from '../support/provider.js';
import { callsOf } from '../support/shop.js';

const name = process.env.LOOP_VETO_MODEL;
if (!name) throw new Error('Set LOOP_VETO_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL.');
const model = liveModel({
  model: name,
  maxTokens: 2000,
  attempts: 3,
  body: JSON.parse(process.env.LIVE_EXTRA_BODY ?? '{}'),
});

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
    for (const { turn } of trace.turns) expect(JSON.parse(requestBody(trace, turn)).model).toBe(name);
  },
);
