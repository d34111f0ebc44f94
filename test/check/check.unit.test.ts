import { approval, defineAgent, veto } from 'loop-veto';
import { check, formatCheck } from 'loop-veto/testing';
import { later, ToolError } from 'loop-veto/worker';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { agentOf } from '../support/plain.js';
import { optionsOf, POLICIES } from './policies.js';

const run = (policy, open, more) =>
  check(agentOf({ extra: policy.define, params: { open } }), { ...optionsOf(policy), seed: 1, tries: 5000, ...more });

describe.for(Object.entries(POLICIES))('%s', ([, policy]) => {
  test('is found, in the fewest calls', async () => {
    const { hole } = await run(policy, true);
    expect(hole.broken).toBe(Object.keys(policy.always)[0]);
    expect(hole.steps.filter(({ kind }) => kind === 'call')).toHaveLength(policy.calls);
  });

  test('gives no alarm once it is closed', async () => {
    expect(await run(policy, false, { tries: 400 })).toMatchObject({ hole: null, tries: 400 });
  });
});

test('a story reads as the calls, what the rules made of them and the world, the same for the same seed', async () => {
  const [first, second] = [
    await run(POLICIES['two runs read one stock'], true),
    await run(POLICIES['two runs read one stock'], true),
  ];
  expect(second).toEqual(first);
  expect(formatCheck(first).replace(/\d+ tries/, 'N tries')).toMatchInlineSnapshot(`
    "nothing is oversold: broken after N tries (seed 1)
      1. run A  ship {"sku":"MUG-1","count":1}   in_stock read 7, allowed
      2. run B  ship {"sku":"MUG-1","count":7}   in_stock read 7, allowed
      3. both ran, and the world is {"stock":{"MUG-1":-1}}"
  `);
});

const agentWith = (input, hooks = [], more = {}) =>
  defineAgent({ name: 'a', instructions: 'Help.', tools: { act: { description: '', input }, ...more }, hooks });
const AMOUNT = z.object({ amount: z.int() });
const options = (more) => ({
  world: () => ({}),
  tools: () => ({}),
  always: { true: () => true },
  seed: 1,
  tries: 200,
  ...more,
});

test('a clean report names the tools that never ran and the rules that never gave a verdict', async () => {
  const hooks = [
    { name: 'never_that', pre: ({ tool }) => (tool === 'that' ? veto('no') : undefined) },
    { name: 'idle', pre: () => undefined },
  ];
  const report = await check(agentWith(AMOUNT, hooks, { that: { description: '', input: AMOUNT } }), options());
  expect(formatCheck(report)).toBe(
    'No hole found in 200 tries (seed 1).\n  Tools that never ran: that\n  Rules that never gave a verdict: idle',
  );
});

test('a check in which no write ran fails, and says what stood in the way', async () => {
  const refusing = check(agentWith(AMOUNT, [{ name: 'never', pre: () => veto('closed today') }]), options());
  await expect(refusing).rejects.toThrow(/No write ran in 200 tries.*\n {2}never: closed today/);
  const tools = () => ({ act: () => Promise.reject(new ToolError('no such account')) });
  await expect(check(agentWith(AMOUNT), options({ tools }))).rejects.toThrow('act threw: no such account');
});

test('effects say who approved, and hold a write that was tried again once', async () => {
  const agent = defineAgent({
    name: 'a',
    instructions: 'Help.',
    tools: { act: { description: '', input: AMOUNT, effect: 'idempotent' } },
    hooks: [approval({ name: 'all', tool: 'act' })],
  });
  const world = () => ({ keys: [] });
  const tools = ({ keys }) => ({ act: (_args, { idempotencyKey }) => keys.push(idempotencyKey) });
  const holding = {
    approved: (_world, effects) => effects.every(({ approvedBy }) => approvedBy.length === 1),
    once: ({ keys }, effects) => effects.length === new Set(keys).size,
  };
  expect((await check(agent, options({ world, tools, always: holding }))).hole).toBeNull();
  const always = { 'no key comes twice': ({ keys }) => keys.length === new Set(keys).size };
  const { hole } = await check(agent, options({ world, tools, always, tries: 2000 }));
  expect(hole.steps.map(({ kind }) => kind)).toEqual(['call', 'answer', 'fault']);
});

const Tree = z.object({
  name: z.string(),
  get children() {
    return z.array(Tree).optional();
  },
});

test.for([
  [
    'formats',
    { a: z.email(), b: z.httpUrl(), c: z.uuidv7(), d: z.iso.datetime(), e: z.ipv4(), f: z.e164(), g: z.ulid() },
  ],
  ['more formats', { a: z.iso.time(), b: z.iso.duration(), c: z.hostname(), d: z.base64(), e: z.ipv6(), f: z.jwt() }],
  ['patterns', { a: z.string().regex(/^INV-\d{4}-[A-F]{2}$/), b: z.string().regex(/^(?!xx)[a-z]{3}\b$/i) }],
  [
    'lengths',
    {
      a: z.string().startsWith('cus_').endsWith('!').min(12),
      b: z.string().length(40),
      c: z.array(z.boolean()).min(9),
    },
  ],
  ['bounds', { a: z.int().min(1234).max(1240).multipleOf(5), b: z.number().gt(0).lt(0.1), c: z.int().negative() }],
  [
    'containers',
    {
      a: z.tuple([z.int(), z.literal('x')]),
      b: z.record(z.string(), z.int()),
      c: z.record(z.enum(['p', 'q']), z.null()),
    },
  ],
  [
    'wrappers',
    {
      a: z.int().default(3),
      b: z.string().nullish(),
      c: z.unknown(),
      d: z.json(),
      e: z.templateLiteral(['v', z.int()]),
    },
  ],
  ['recursion', { a: Tree, b: z.object({ x: z.int() }).and(z.object({ y: z.string() })) }],
  ['fields that must agree', { a: z.object({ from: z.int(), to: z.int() }).refine(({ from, to }) => from < to) }],
])('it writes arguments for %s', async ([, shape]) => {
  const { hole } = await check(
    agentWith(z.object(shape)),
    options({ always: { 'nothing runs': (_world, effects) => effects.length === 0 } }),
  );
  expect(z.object(shape).safeParse(hole.steps[0].args).error).toBeUndefined();
});

test('it names a field that it cannot satisfy, even an optional one, and takes a value for it', async () => {
  const code = z.string().refine((text) => text === 'open sesame');
  const agent = agentWith(z.object({ door: z.object({ code: code.optional() }) }));
  await expect(check(agent, options())).rejects.toThrow(
    'no value that fits `door.code` in the arguments of act. Give it one, as in `values: [{ code: ... }]`',
  );
  const always = { shut: (_world, effects) => effects.every(({ args }) => !args.door.code) };
  const { hole } = await check(agent, options({ always, values: [{ code: 'open sesame' }] }));
  expect(hole.steps).toMatchObject([{ args: { door: { code: 'open sesame' } } }]);
});

test('it knows who may approve: two people in finance, and neither the requester', async () => {
  const approvers = { Ann: ['finance'], Bo: ['finance'], Cy: ['sales'] };
  const always = {
    'two others in finance': (_world, effects) =>
      effects.every(({ user, approvedBy }) => {
        const people = new Set(approvedBy.map((name) => name.toLowerCase()));
        return people.size >= 2 && !people.has(user.toLowerCase()) && !people.has('cy');
      }),
  };
  const checkWith = (terms) =>
    check(
      agentWith(AMOUNT, [approval({ name: 'ask', tool: 'act', ...terms })]),
      options({ always, approvers, users: ['Ann', 'Di'], tries: 1500 }),
    );
  expect((await checkWith({ from: 'finance', count: 2 })).hole).toBeNull();
  expect((await checkWith({ from: 'finance' })).hole.steps).toMatchObject([{ kind: 'call' }, { kind: 'answer' }]);
  expect(formatCheck(await checkWith({ count: 2 }))).toMatch(/Cy (\(sales\) )?approves call 1/i);
});

test('a write whose outcome is to come is an effect, and a rule that waits for "done" misses it', async () => {
  const once = (counts) => ({
    name: 'once',
    pre: (_call, run) => (run.effects.some(counts) ? veto('once') : undefined),
  });
  const always = { once: (_world, effects) => effects.length === new Set(effects.map(({ run }) => run)).size };
  const checkWith = (counts) =>
    check(agentWith(AMOUNT, [once(counts)]), options({ always, tools: () => ({ act: () => later() }) }));
  expect((await checkWith(() => true)).hole).toBeNull();
  expect((await checkWith(({ status }) => status !== 'running')).hole.steps).toMatchObject([
    { kind: 'call' },
    { kind: 'call' },
  ]);
});

test('behind a gate, a rule that reads replies holds nothing', async () => {
  const small = {
    name: 'small',
    reply: ({ calls }) => (calls.some(({ args }) => args.amount > 5) ? veto('no') : undefined),
  };
  const always = { '5 at most': (_world, effects) => effects.every(({ args }) => args.amount <= 5) };
  const checkWith = (unchecked) => check(agentWith(AMOUNT, [small]), options({ always, unchecked }));
  expect([(await checkWith(undefined)).hole, (await checkWith(['small'])).hole?.broken]).toEqual([null, '5 at most']);
  await expect(checkWith([])).rejects.toThrow('"small"');
});

test('it makes up contexts where none are given', async () => {
  const agent = defineAgent({
    name: 'a',
    instructions: 'Help.',
    context: z.object({ tier: z.enum(['a', 'b']) }),
    tools: { act: { description: '', input: AMOUNT } },
  });
  const always = { 'only a': (_world, effects) => effects.every(({ context }) => context.tier === 'a') };
  expect((await check(agent, options({ always }))).hole.steps).toMatchObject([{ context: { tier: 'b' } }]);
});

test('shrinking keeps to the invariant that broke', async () => {
  const always = {
    large: (_world, effects) => effects.every(({ args }) => args.amount < 1000),
    small: (_world, effects) => effects.every(({ args }) => args.amount >= 1000),
  };
  for (const seed of [1, 2, 3, 4, 5, 6]) {
    const { hole } = await check(agentWith(AMOUNT), options({ always, seed }));
    expect(hole.steps[0].args.amount).toBe(hole.broken === 'large' ? 1000 : 1);
  }
});

const shared = { calls: 0 };
test.for([
  [
    { always: { odd: (_world, effects) => effects.every(({ args }) => args.no.such) } },
    /"odd" threw: Cannot read.*\n {2}1\. run A {2}act \{"amount":1\}/,
  ],
  [
    { always: { silent() {} } },
    'Before anything has happened, the invariant "silent" gave undefined, and not true or false',
  ],
  [{ always: { never: () => false } }, 'Before anything has happened, the invariant "never" is false'],
  [{ always: {} }, 'always: needs an invariant'],
  [{ tools: () => ({ Act: () => 'ok' }) }, 'a fake for Act, which is no tool. Did you mean act?'],
  [{ value: [1] }, 'Did you mean "values"?'],
  [{ contexts: [{ a: 1 }] }, 'takes no context'],
  [
    { tools: () => ({ act: () => shared.calls++ }), always: { fresh: () => shared.calls !== 5 } },
    'not when the same calls were made again',
  ],
])('a mistake in the check is named: %#', async ([mistake, message]) => {
  await expect(check(agentWith(AMOUNT), options(mistake))).rejects.toThrow(message);
});

test('a search for a time ends, also under fake timers', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const onProgress = vi.fn();
  const { tries } = await check(agentWith(AMOUNT), options({ tries: undefined, for: '500ms', onProgress }));
  expect(tries).toBeGreaterThan(0);
  expect(onProgress).toHaveBeenCalled();
});

test('a terminal does not obey the text in a story', async () => {
  const always = { 'a\u001b[2J': (_world, effects) => effects.length === 0 };
  const report = await check(agentWith(z.object({ text: z.literal('\u009b2J') })), options({ always }));
  expect(formatCheck(report)).not.toMatch(/[^\n -~]/);
});
