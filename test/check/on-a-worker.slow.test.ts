// A story is worth something only if a real worker can produce it. Each is played here from its steps alone.
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { check, scriptedModel } from 'loop-veto/testing';
import { ToolError } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { agentOf, Lab, shared, until } from '../support/lab.js';
import { optionsOf, POLICIES } from './policies.js';

/** A model that waits to be told each run's next reply. Runs are told apart by the model's name. */
function puppet(findings) {
  const waiting = new Map();
  const complete = async (request) => {
    const isTurn = request.question === undefined;
    const reply = isTurn ? await new Promise((give) => waiting.set(request.name, give)) : findings.shift();
    const completion = await scriptedModel([reply]).complete({ ...request, turn: 1, question: undefined });
    for (const call of completion.message.tool_calls ?? []) call.id += request.turn;
    return completion;
  };
  return {
    model: { timeoutMs: 600_000, attempts: 1, complete },
    isAsked: (run) => waiting.has(run),
    async reply(run, reply) {
      (await until(() => waiting.get(run)))(reply);
      waiting.delete(run);
    },
  };
}

async function playOn(lab, policy, steps, env) {
  const [world, effects, runs] = [policy.world(), [], new Map()];
  const fakes = policy.tools(world);
  const calls = steps.filter(({ kind }) => kind === 'call');
  const { model, isAsked, reply } = puppet(steps.flatMap(({ rules = [] }) => rules.flatMap(({ read }) => read)));
  const idOf = (run) => `${lab.name}-${run}`;
  const [reached, over] = [new Set(), new Set()];
  let number = 0;

  const tool = (name) => async (args, context) => {
    const fake = fakes[name] ?? (() => 'ok');
    const call = calls.find(
      (each) => !reached.has(each) && idOf(each.run) === context.workflowId && each.tool === name,
    );
    if (!call) return fake(args, context);
    reached.add(call);
    const { fault } = steps.find((step) => step.kind === 'fault' && steps[step.call - 1] === call) ?? {};
    try {
      if (fault && fault !== 'answer lost') throw new (fault === 'refused' ? ToolError : Error)(fault);
      await until(() => number >= call.ranAfter);
      const result = await fake(args, context);
      effects.push({ run: call.run, tool: name, args, at: (await env?.currentTimeMs()) ?? Date.now() });
      if (fault) throw new Error(fault);
      return result;
    } finally {
      over.add(call);
    }
  };
  const recipe = { extra: policy.define, params: { open: true } };
  const tools = Object.fromEntries(Object.keys(agentOf(recipe).tools).map((name) => [name, tool(name)]));
  await lab.worker({ ...recipe, model, tools });

  const say = async (run, text) => {
    if (runs.has(run)) await lab.client.post(idOf(run), text);
    else await lab.start({ id: idOf(run), prompt: text, idle: '300d', model: run });
    runs.set(run, 'busy');
  };
  for (const [index, step] of steps.entries()) {
    const { run } = step;
    if (step.kind === 'wait') {
      // Time does not skip while a model is being asked.
      for (const each of runs.keys()) await reply(each, 'OK.').then(() => runs.set(each, 'idle'));
      await env.sleep(step.ms);
    } else if (step.kind === 'answer') {
      await lab.client.approve((await lab.event(idOf(run), 'approval')).request.id, { by: step.by, args: step.args });
    } else if (step.kind === 'call' && !step.sameReply) {
      const text = step.said.at(-1)?.role === 'assistant' ? step.said.at(-1).text : undefined;
      for (const said of text ? step.said.slice(0, -1) : step.said)
        await (said.role === 'user' ? say : reply)(run, said.text);
      if (runs.get(run) === 'idle') await say(run, 'Go on.');
      const end = steps.findIndex((each, at) => at > index && each.kind === 'call' && !each.sameReply);
      const made = steps.slice(index, end < 0 ? undefined : end).filter(({ kind }) => kind === 'call');
      await reply(run, { text, calls: made.map(({ tool, args }) => ({ tool, args })) });
    }
    const isAsking = step.rules?.some(({ verdict }) => verdict === 'ask');
    const subject = step.kind === 'answer' ? steps[step.call - 1] : step;
    if (step.rules && !isAsking) await until(() => reached.has(subject) || isAsked(run));
    number = index + 1;
    await until(() => calls.every((call) => call.ranAfter !== number || over.has(call)));
  }
  for (const run of runs.keys()) if (runs.get(run) === 'busy') await reply(run, 'OK.');
  return [world, effects];
}

describe.concurrent('a story that check finds breaks its invariant on a real worker', () => {
  test.for(Object.entries(POLICIES))('%s', async ([, policy], { skip, onTestFinished }) => {
    const agent = agentOf({ extra: policy.define, params: { open: true } });
    const { hole } = await check(agent, { ...optionsOf(policy), seed: 1, tries: 5000 });
    const waits = hole.steps.some(({ kind }) => kind === 'wait');
    skip(waits && !shared.timeSkipping, 'hours pass in this story');
    const server = { executable: shared.timeSkipping };
    const env = waits ? await TestWorkflowEnvironment.createTimeSkipping({ server }) : undefined;
    const lab = await Lab.open({ env });
    onTestFinished(() => lab.close().then(() => env?.teardown()));
    expect(policy.always[hole.broken](...(await playOn(lab, policy, hole.steps, env)))).toBe(false);
  });
});
