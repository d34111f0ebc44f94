// A story is a list of things that happen. Each holds all its own choices, so that a story still plays when
// fast-check takes others away.
import fc from 'fast-check';
import { CARD, FILTERED, OPTIONAL } from './agent.js';

const weighted = (...options) => fc.oneof(...options.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const rules = fc.subarray(Object.keys(OPTIONAL), { maxLength: 3 });
const run = fc.nat(2);
const cents = fc.constantFrom(10, 25, 40, 50, 65, 90);

const call = weighted(
  [8, fc.record({ tool: fc.constantFrom('refund', 'credit', 'tip'), order: fc.constantFrom('A', 'A', 'B'), cents })],
  [2, fc.constant({ tool: 'again' })],
  [1, fc.constant({ tool: 'look' })],
  [1, fc.constant({ tool: 'clerk' })],
);
const reply = weighted(
  [4, fc.constant('text')],
  [10, fc.array(call, { minLength: 1, maxLength: 3 })],
  [1, fc.constantFrom('error', 'error', 'too long', 'cut off', 'cut off early', 'will not')],
);
/** A `slow` write loses its answer, and lands only later. An operator may pause its tool meanwhile. */
const fault = weighted(
  [6, fc.constant('none')],
  [4, fc.constantFrom('slow', 'slow, and paused', 'acts, then throws', 'throws', 'refuses')],
  [2, fc.constant('later')],
);

const happening = (name, fields = {}) => fc.record({ do: fc.constant(name), ...fields });
const action = weighted(
  [40, happening('step', { run, times: fc.integer({ min: 1, max: 8 }), reply, fault })],
  [
    7,
    happening('say', {
      run,
      text: fc.constantFrom('More.', 'More.', 'Fool.', `My card is ${CARD}.`, `So ${FILTERED}.`),
    }),
  ],
  [10, happening('send', { run, call, repeat: fc.constantFrom('no', 'no', 'no', 'with its id', 'with no id') })],
  [1, happening('attach', { run })],
  [1, happening('expire')],
  [2, happening('sayAgain', { run })],
  [
    14,
    happening('approve', {
      run,
      nth: run,
      by: fc.constantFrom('Ann', 'ann ', 'Bo', 'Cy', 'Uma'),
      hasRole: weighted([9, fc.constant(true)], [1, fc.constant(false)]),
      cents: weighted([3, fc.constant(null)], [1, cents]),
    }),
  ],
  [4, happening('complete', { run, nth: run, works: fc.boolean() })],
  [1, happening('deny', { run })],
  [4, happening('interrupt', { run })],
  [2, happening('pause', { tool: fc.constantFrom('credit', 'refund') })],
  [1, happening('resume')],
  [2, happening('resolve', { run })],
  [1, happening('land')],
  [2, happening('wait', { ms: fc.constantFrom(5000, 30_000, 600_000, 90_000_000) })],
);
const rare = fc.oneof(happening('deploy', { rules }), happening('cancel', { run }));

export const story = fc.record({
  rules,
  /** How many characters the provider takes, whether reads give a filtered word, and whether payments are large. */
  setting: weighted(
    [12, fc.constant({})],
    [4, fc.constantFrom({ window: 2000 }, { filtersReads: true })],
    [1, fc.constant({ large: true })],
  ),
  runs: fc.array(
    fc.record({
      kind: fc.constantFrom('chat', 'chat', 'chat', 'task', 'gate', 'gate'),
      afterEvents: fc.constantFrom(1000, 60, 20),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  actions: fc.array(fc.noShrink(weighted([120, action], [1, rare])), { maxLength: 80, size: 'max' }),
});
