// The random scenarios of the property tests, and the world that they are played in.
import fc from 'fast-check';
import { simulate } from 'loop-veto/testing';
import { ToolError } from 'loop-veto/worker';

export const SEED = 20_260_101;
export const SHARED_MAX = 25;
export const RULES = ['double', 'round', 'no_sevens', 'withhold', 'short_replies', 'throws', 'asks', 'reads', 'locks'];

export const call = fc.record({
  tool: fc.constantFrom('order', 'order', 'order', 'pay', 'look', 'look', 'nothing'),
  args: fc.record({
    quantity: fc.oneof({ weight: 9, arbitrary: fc.integer({ min: -1, max: 9 }) }, fc.constant('two')),
  }),
});
const replies = fc
  .array(fc.record({ calls: fc.array(call, { minLength: 1, maxLength: 4 }) }), { minLength: 1, maxLength: 3 })
  .map((made) => [...made, 'Done.']);
/** The reply that gives a task holds nothing else, so no rule vetoes it and the script stays in step. */
const delegated = replies.map((made) => [{ calls: [{ tool: 'helper', args: { task: 'Help.' } }] }, ...made, 'Done.']);
const exchange = fc.oneof({ weight: 2, arbitrary: replies }, delegated);
export const scriptOf = ({ exchanges }) => [...exchanges.flat(), { asked: 'Summarise', text: 'Much.' }];
const policy = fc.record({
  max: fc.integer({ min: 0, max: 40 }),
  others: fc.shuffledSubarray(RULES),
  place: fc.nat(RULES.length),
  onVeto: fc.constantFrom('continue', 'continue', 'continue', 'stop'),
});
const fiveOf = (...values) => fc.array(fc.constantFrom(...values), { minLength: 5, maxLength: 5 });
export const scenario = fc.record({
  exchanges: fc.tuple(exchange, exchange),
  policies: fc.tuple(policy, policy),
  faults: fiveOf('none', 'none', 'none', 'refuses', 'acts, then throws', 'throws'),
  answers: fiveOf('approves', 'approves', 'denies', 1, 9),
});

export function hooks(lv, { max, others, place }) {
  const spends = (tool) => tool === 'order' || tool === 'pay';
  const all = {
    double: {
      pre: ({ args }) => (args.quantity < 3 ? lv.replace({ quantity: args.quantity * 2 }, { once: true }) : undefined),
    },
    round: { pre: ({ args }) => lv.replace({ quantity: args.quantity + (args.quantity > 7 ? args.quantity % 2 : 0) }) },
    no_sevens: { pre: ({ args }) => (args.quantity === 7 ? lv.veto('seven') : lv.note('fine')) },
    withhold: { post: ({ args }) => (args.quantity === 5 ? lv.veto('five') : undefined) },
    short_replies: { reply: ({ calls }) => (calls.length > 3 ? lv.veto('long') : undefined) },
    throws: { pre: ({ args }, run) => (args.quantity === 6 && run.turn > 2 ? null.field : undefined) },
    asks: { pre: ({ tool, args }) => (spends(tool) && args.quantity > 3 ? lv.ask('large') : undefined) },
    reads: {
      pre: ({ tool, args }, run) => (tool === 'pay' && run.read('look', args) === 3 ? lv.veto('three') : undefined),
    },
    locks: {
      pre: ({ tool }, run) =>
        tool === 'order' ? lv.lock({ key: `${run.context.key} ${run.calls.length}` }) : undefined,
    },
  };
  const spending = { tool: ['order', 'pay'], amount: (args) => args.quantity };
  const shared = lv.budget({ name: 'shared', ...spending, max: 25, per: ({ key }) => key, window: '7d' });
  const own = lv.budget({ name: 'limit', ...spending, max });
  return [...others.map((name) => ({ name, ...all[name] })).toSpliced(place, 0, own), shared];
}
export const extra = ({ z }, shop, { onVeto }) => ({
  ...shop,
  onVeto,
  context: z.object({ key: z.string() }),
  compact: { afterTokens: 150 },
  subagents: { helper: { description: 'Helps.', instructions: 'Help.', tools: ['order', 'pay', 'look'] } },
});

/** The world outside. It notes each real effect, and each breach of a promise. Its faults depend only on a call. */
export function world({ faults, answers }, policy) {
  const state = { policy, spent: 0, writes: 0, breaches: [] };
  const [acted, lost, approved] = [new Set(), new Set(), []];
  const breach = (happened, what) => happened && state.breaches.push(what);

  const spendApproval = (quantity) => approved.includes(quantity) && approved.splice(approved.indexOf(quantity), 1);

  function spend({ quantity }, { idempotencyKey, effect }) {
    const fault = faults.at(quantity % faults.length);
    if (effect === 'write') {
      state.writes++;
      breach(lost.has(quantity), 'a write whose outcome was lost ran again');
      breach(
        state.policy.others.includes('asks') && quantity > 3 && !spendApproval(quantity),
        'a write was not approved',
      );
      if (fault.endsWith('throws')) lost.add(quantity);
    }
    if (fault === 'refuses') throw new ToolError('no');
    if (fault !== 'throws' && !acted.has(idempotencyKey)) {
      acted.add(idempotencyKey);
      state.spent += quantity;
      breach(state.spent > state.policy.max || quantity < 0, `spent ${state.spent} of ${state.policy.max}`);
    }
    if (fault !== 'none') throw new Error('lost');
  }

  function answer({ id, args }) {
    const given = answers[Number(id.split('#')[1]) % answers.length];
    if (given === 'denies') return { deny: { by: 'Ada' } };
    approved.push(given === 'approves' ? args.quantity : given);
    return { approve: { by: 'Ada', args: { quantity: approved.at(-1) } } };
  }
  return { state, answer, tools: { order: spend, pay: spend, look: ({ quantity }) => quantity } };
}

export const wasDispatched = ({ tool, status }) => tool === 'order' && ['done', 'failed', 'unknown'].includes(status);
export const simulated = (agent, given, { state, ...options }) =>
  simulate(agent, { replies: scriptOf(given), followUps: ['More.'], context: { key: 'all' }, ...options }).catch(
    (error) => error,
  );
