import { ask, defineAgent, note, replace, veto } from 'loop-veto';
import { defineTools, ToolError } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { complaintAbout } from '../support/provider.js';
import { look, order, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const atMost = (max, options) => ({
  name: `max_${max}`,
  pre: ({ args }) => (args.quantity > max ? veto('too many', options) : undefined),
});
const double = { name: 'double', pre: ({ args }) => replace({ quantity: args.quantity * 2 }, { once: true }) };

describe('pre', () => {
  test('the first veto ends the chain, and the model reads why', async () => {
    const hooks = [{ name: 'first', pre: () => note('seen') }, atMost(5), { name: 'last', pre: () => note('never') }];
    const { calls, ran, ended } = await play(hooks, turns(order(8)));
    expect({ ran, ended }).toEqual({ ran: [], ended: 'no_tool_calls' });
    expect(calls[0].result).toBe("['order'] blocked before it ran: too many");
    expect(calls[0].hooks).toEqual([
      { when: 'pre', by: 'first', verdict: 'note', note: 'seen', veto: null, replacement: null },
      { when: 'pre', by: 'max_5', verdict: 'veto', note: null, veto: 'too many', replacement: null },
    ]);
  });

  test('a hard stop skips the later calls, and leaves a transcript that is valid to send', async () => {
    const run = await play([atMost(5)], turns([order(1), order(8), order(2)]), { onVeto: 'stop' });
    expect(run).toMatchObject({ ended: 'vetoed', output: null, turns: 1, messages: 6, ran: [1] });
    expect(statuses(run.calls)).toEqual(['done', 'vetoed', 'skipped']);
    expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
  });

  test.each([
    ['stop', undefined, undefined, 'vetoed'],
    ['stop', 'continue', undefined, 'no_tool_calls'],
    ['continue', 'stop', 'continue', 'no_tool_calls'],
    ['continue', 'continue', 'stop', 'vetoed'],
  ])('onVeto of agent %s, run %s and verdict %s ends %s', async (agent, run, verdict, ended) => {
    const result = await play([atMost(5, { onVeto: verdict })], turns(order(8)), {
      agent: { onVeto: agent },
      onVeto: run,
    });
    expect(result.ended).toBe(ended);
  });

  test('earlier hooks judge a replacement, and its author does not apply it twice', async () => {
    const { ran, calls } = await play([atMost(5), double], turns(order(2), order(3)));
    expect(ran).toEqual([4]);
    expect(calls[1]).toMatchObject({ status: 'vetoed', args: { quantity: 6 } });
  });

  test('a hook sees the calls before it, and in post this one too', async () => {
    const seen = (_call, run) => note(run.effects.map((call) => `${call.args.quantity} ${call.status}`).join());
    const { calls } = await play([{ name: 'seen', pre: seen, post: seen }], turns([order(1), look(2), look(3)]));
    expect(calls.map((call) => call.hooks.map((hook) => hook.note))).toEqual([
      ['', '1 done'],
      ['1 done', '1 done,2 done,3 done'],
      ['1 done,2 running', '1 done,2 done,3 done'],
    ]);
  });

  test('a read that was cleared before a hard stop still runs', async () => {
    const run = await play([atMost(5)], turns([look(1), look(8), look(2)]), { onVeto: 'stop' });
    expect(statuses(run.calls)).toEqual(['done', 'vetoed', 'skipped']);
  });

  test.each([
    [{ tool: 'order', args: { quantity: '8' } }, /quantity: .*expected number/],
    [{ tool: 'order', args: '{"quantity": ' }, /not valid JSON/],
    [{ tool: 'constructor' }, /no such tool. The tools are: order, pay, look/],
  ])('no hook sees the invalid call %j', async (call, problem) => {
    const { calls, ran } = await play([{ name: 'any', pre: () => note('seen') }], turns(call));
    expect(calls[0]).toMatchObject({ status: 'invalid', hooks: [], result: expect.stringMatching(problem) });
    expect(ran).toEqual([]);
  });
});

describe('a broken hook blocks the call and fails the run', () => {
  test.each([
    ['throws', () => JSON.parse('{'), /threw/],
    ['is async', async () => {}, /promise/],
    ['rejects', () => Promise.reject(new Error('late')), /promise/],
    ['returns false', () => false, /no pre verdict/],
    ['returns null', () => null, /no pre verdict/],
    ['returns a verdict with no reason', () => ({ verdict: 'veto' }), /reason/],
    ['edits the arguments', (call) => void Object.assign(call.args, { quantity: 99 }), /read only/],
    ['edits the run', (_call, run) => void run.effects.push(1), /not extensible/],
    ['replaces off the schema', () => replace({ quantity: 'many' }), /not valid/],
  ])('when it %s', async (_how, pre, message) => {
    await expect(play([{ name: 'broken', pre }], turns(order(1)))).rejects.toMatchObject({
      type: 'HookError',
      message: expect.stringMatching(message),
      ran: [],
    });
  });

  test('when two hooks never agree', async () => {
    const forcing = (quantity) => ({ name: `is_${quantity}`, pre: () => replace({ quantity }) });
    const run = play([forcing(2), forcing(3)], turns(order(1)));
    await expect(run).rejects.toMatchObject({ message: expect.stringMatching(/8 replacements/), ran: [] });
  });

  test('in post, with the effect on record', async () => {
    await expect(
      play([{ name: 'late', post: () => ask('too late') }], turns([order(1), order(2)])),
    ).rejects.toMatchObject({
      type: 'HookError',
      progress: { effects: [order(1)] },
      ran: [1],
    });
  });
});

describe('post', () => {
  test('a veto withholds the result, and the call still counts', async () => {
    const { calls, effects, vetoes } = await play([{ name: 'hide', post: () => veto('secret') }], turns(order(1)));
    expect(calls[0]).toMatchObject({ status: 'done', result: "['order'] ran, but the result was withheld: secret" });
    expect(effects).toEqual([order(1)]);
    expect(vetoes).toEqual([{ tool: 'order', when: 'post', by: 'hide', reason: 'secret' }]);
  });

  test('each hook gets the result as the one before left it', async () => {
    const wrap = (name) => ({ name, post: ({ result }) => replace({ [name]: result }) });
    const { calls } = await play([wrap('a'), wrap('b')], turns(order(1)));
    expect(calls[0].result).toBe('{"b":{"a":"did 1"}}');
  });

  test('it runs for failed and unknown calls too', async () => {
    const tools = {
      order: ({ quantity }) => Promise.reject(quantity === 1 ? new ToolError('sold out') : new Error('boom')),
    };
    const hook = { name: 'see', post: (call, run) => note(`${call.status} ${call.result} ${run.effects.length}`) };
    const { calls } = await play([hook], turns([order(1), order(2)]), { tools });
    expect(calls.map((call) => call.hooks[0].note)).toEqual(['failed sold out 0', 'unknown null 1']);
  });
});

describe('reply', () => {
  const noPromises = {
    name: 'no_promises',
    reply: ({ text }) => (text.includes('promise') ? veto('make no promises') : undefined),
  };

  test('a vetoed answer is not the output, and the model tries again', async () => {
    const run = await play([noPromises], ['I promise.', 'We will see.']);
    expect(run).toMatchObject({ output: 'We will see.', vetoes: [{ tool: null, when: 'reply' }] });
    expect(run.transcript[3]).toEqual({ role: 'user', content: expect.stringContaining('make no promises') });
  });

  test("a vetoed reply's calls do not run", async () => {
    const run = await play([noPromises], [{ text: 'I promise.', calls: [order(1), order(2)] }], { onVeto: 'stop' });
    expect(run).toMatchObject({ ended: 'vetoed', output: null, ran: [], messages: 5 });
  });

  test('a replaced text is the output', async () => {
    const run = await play([{ name: 'shout', reply: ({ text }) => replace(text.toUpperCase()) }], ['done']);
    expect(run.output).toBe('DONE');
  });
});

test('the turn cap ends a run, after answering its last calls', async () => {
  const run = await play([], turns(order(1), order(2), order(3)), { maxTurns: 2 });
  expect(run).toMatchObject({ ended: 'turns_exhausted', turns: 2, messages: 6, ran: [1, 2] });
});

describe('a definition is refused', () => {
  const withTool =
    (tool, name = 'tool') =>
    () =>
      defineAgent({
        name: 'a',
        instructions: '',
        tools: { [name]: { description: '', input: z.object({}), ...tool } },
      });
  const withField = (field) => withTool({ input: z.object({ field }) });

  test.each([
    ['a transform', withField(z.number().transform((dollars) => dollars * 100)), /transforms/],
    ['an overwrite', withField(z.array(z.number().overwrite((dollars) => dollars * 100))), /transforms/],
    ['a preprocess', withField(z.preprocess(Number, z.number())), /transforms/],
    ['a date', withField(z.coerce.date()), /Date/],
    ['a bigint', withField(z.bigint()), /BigInt/],
    ['an input that is no object', withTool({ input: z.string() }), /z\.object/],
    ['an illegal tool name', withTool({}, 'place order'), /no legal tool name/],
    ['a retried write', withTool({ attempts: 2 }), /tried once/],
    ['a local write', withTool({ local: true }), /only a read/],
    ['a timeout with no unit', withTool({ timeout: '30' }), /no duration/],
    ['a misspelt option', withTool({ efect: 'read' }), /efect/],
    ['a misspelt hook point', () => shopWith([{ name: 'a', before() {} }]), /before/],
    ['two hooks of one name', () => shopWith([double, double]), /Two hooks/],
    ['a tool with no function', () => defineTools(shopWith([]), { order() {}, pay() {} }), /look/],
  ])('for %s', (_what, define, message) => {
    expect(define).toThrow(message);
  });
});
