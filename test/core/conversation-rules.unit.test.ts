// Rules that see what was said, and agents that follow their context.
import { approval, budget, grounded, note, redact, veto } from 'loop-veto';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { look, order, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const noCards = redact({ name: 'no_cards', pattern: /\d{16}/, covers: ['prompts', 'replies'] });
const CARD = '4111111111111111';

describe('a prompt hook', () => {
  test('masks a message before the model, a rule or an approver reads it', async () => {
    const requests = [];
    const seen = { name: 'seen', pre: (_call, run) => note(run.messages[0].text) };
    const run = await play([noCards, seen, approval({ name: 'ask', tool: 'order' })], turns(order(1)), {
      prompt: `Use ${CARD}.`,
      agent: { context: z.object({ user: z.string() }) },
      context: { user: 'ada' },
      answer: (request) => void requests.push(request),
    });
    expect(JSON.stringify([run, requests])).not.toContain(CARD);
    expect(requests).toMatchObject([{ lastMessage: 'Use [redacted].', context: { user: 'ada' } }]);
  });

  test('that vetoes a later message ends its exchange, and the model never reads it', async () => {
    const hook = {
      name: 'polite',
      prompt: ({ text }) => (text.includes('fool') ? veto('rude', { onVeto: 'continue' }) : undefined),
    };
    const run = await play([hook], ['Hello.', 'Never said.'], { followUps: ['You fool.'] });
    expect(run).toMatchObject({ ended: 'vetoed', reason: 'rude', turns: 1, vetoes: [{ when: 'prompt', tool: null }] });
    expect(JSON.stringify(run.transcript)).not.toContain('fool');
  });
});

test('run.messages holds what was said as hooks left it, and no vetoed reply or notice', async () => {
  const strict = { name: 'strict', reply: ({ text }) => (text === 'Bad.' ? veto('no') : undefined) };
  const seen = {
    name: 'seen',
    pre: (_call, run) => note(run.messages.map(({ role, text }) => `${role}: ${text}`).join('|')),
  };
  const run = await play([noCards, strict, seen], ['Bad.', `Is it ${CARD}?`, ...turns(order(1))], {
    followUps: ['Yes.'],
  });
  expect(run.calls[0].hooks.at(-1).note).toBe('user: Go on.|assistant: Is it [redacted]?|user: Yes.');
});

describe('grounded', () => {
  const agent = { tools: { ...shopWith([]).tools, order: { description: '', input: z.object({ to: z.string() }) } } };
  const passes = async (to, from, { hooks: more = [], ...options }, before = []) => {
    const hooks = [grounded({ name: 'known', tool: 'order', value: (args) => args.to, from }), ...more];
    const replies = turns(...before, { tool: 'order', args: { to } });
    return (
      (await play(hooks, replies, { ...options, agent: { ...agent, ...options.agent } })).calls.at(-1).status === 'done'
    );
  };

  test.each([
    ['bo@x.com', 'Write to bo@x.com.', true],
    ['bo@x.com', 'Write to jim.bo@x.com', false],
    ['bo@x.com', 'Write to bo@x.com.evil.org', false],
    ['A-1', 'Order (A-1), please', true],
    ['A-1', 'Orders A-12 and A-1-2', false],
    ['B2', 'ids:A1,B2', true],
    ['500', 'Send $500!', true],
    ['500', 'Send 1,500 or 500.25 or -500', false],
    ['50', 'Send 12,50 euro', false],
    ['brien@x.com', "o'brien@x.com", false],
    ['A123', '我的订单是A123。', true],
    ['1', 'Send 1,500', false],
    ['Zo', 'Ask Zoë', false],
    ['a.c', 'abc', false],
    ['', 'Anything', false],
  ])('%j in the message %j: %s', async (to, prompt, expected) => {
    expect(await passes(to, ['user'], { prompt })).toBe(expected);
  });

  test('a result is no source for what its own call was asked', async () => {
    const search = { description: '', input: z.object({ query: z.string() }), effect: 'read' };
    const options = {
      agent: { tools: { ...agent.tools, look: search } },
      tools: { look: ({ query }) => `For ${query.toLowerCase()} there is only al@x.com` },
    };
    const searched = (query, to) => passes(to, ['look'], options, [{ tool: 'look', args: { query } }]);
    expect(await searched('bo@x.com', 'bo@x.com')).toBe(false);
    expect(await searched('mail of BO@x.com', 'bo@x.com')).toBe(false);
    expect(await searched('bo@x.com', 'al@x.com')).toBe(true);
  });

  test('looks only in the sources that it is given', async () => {
    const tools = { look: () => JSON.stringify({ note: 'to:\nA-1' }) };
    const context = { agent: { context: z.object({ ids: z.array(z.string()) }) }, context: { ids: ['A-1'] } };
    const hide = [{ name: 'hide', post: ({ tool }) => (tool === 'look' ? veto('secret') : undefined) }];
    expect(await passes('A-1', ['look'], { tools }, [look(1)])).toBe(true);
    expect(await passes('A-1', ['look'], { tools, hooks: hide }, [look(1)])).toBe(false);
    expect(await passes('A-1', ['user', 'pay'], { tools, ...context }, [look(1)])).toBe(false);
    expect(await passes('A-1', ['context'], context)).toBe(true);
    expect(await passes('A-1', ['context'], { ...context, context: { ids: [] }, prompt: 'A-1' })).toBe(false);
  });
});

describe('the context', () => {
  const { tools } = shopWith([]);
  const agent = {
    context: z.object({ plan: z.string(), max: z.number() }),
    instructions: ({ plan }) => `Serve the ${plan} plan.`,
    tools: {
      order: tools.order,
      pay: { ...tools.pay, offered: ({ plan }) => plan === 'gold' },
      look: { ...tools.look, offered: false },
    },
  };
  const hooks = [
    budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: (context) => context.max }),
    { name: 'reads', pre: (_call, run) => void run.read('look', { quantity: 0 }) },
  ];
  const replies = turns([order(5), { tool: 'pay', args: { quantity: 1 } }, look(1)]);

  test.each([
    [{ plan: 'gold', max: 9 }, ['done', 'done', 'invalid'], 'order, pay'],
    [{ plan: 'free', max: 2 }, ['vetoed', 'invalid', 'invalid'], 'order'],
  ])('%j chooses the instructions, the tools and the limit', async (context, expected, offered) => {
    const { calls, transcript } = await play(hooks, replies, { agent, context });
    expect(statuses(calls)).toEqual(expected);
    expect(calls[2].result).toMatch(new RegExp(`The tools are: ${offered}$`));
    expect(transcript[0].content).toBe(`Serve the ${context.plan} plan.`);
  });

  test('that gives a limit which is no number lets nothing through', async () => {
    const broken = budget({ name: 'limit', tool: 'order', amount: () => 1, max: (context) => context.missing });
    await expect(play([broken], replies, { agent, context: { plan: '', max: 1 } })).rejects.toMatchObject({
      type: 'HookError',
      ran: [],
    });
  });
});
