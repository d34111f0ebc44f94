// Options as plain JavaScript can give them.
import * as lv from 'loop-veto';
import { traceToHtml, traceToText } from 'loop-veto/client';
import { chatHandler } from 'loop-veto/http';
import { describe, expect, test } from 'vitest';
import { look, order, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const quantity = (args) => args.quantity;
const REQUIRED = {
  approval: { tool: 'order' },
  budget: { tool: 'order', amount: quantity, max: 9 },
  deadline: { after: '1h' },
  grounded: { tool: 'order', value: quantity, from: 'user' },
  judge: { rule: 'Be kind.' },
  maxCalls: { max: 1 },
  oneAtATime: { tool: 'order', key: () => 'one' },
  onlyAfter: { tool: 'order', after: 'look' },
  redact: { pattern: /x/ },
  stopLoops: {},
};
const guards = { ...lv };
const make = (guard, more) => guards[guard]({ name: 'rule', ...REQUIRED[guard], ...more });

describe.each(Object.keys(REQUIRED))('%s', (guard) => {
  test('refuses an unknown option, and suggests the nearest', () => {
    expect(() => make(guard, { nmae: 'x' })).toThrow(`${guard} has no option "nmae". Did you mean "name"?`);
  });

  test('refuses a required option that is missing, empty or of another type', () => {
    expect(make(guard)).toBeTypeOf('function');
    for (const option of ['name', ...Object.keys(REQUIRED[guard])]) {
      for (const value of [undefined, null, '', [], {}, true]) {
        expect(() => make(guard, { [option]: value })).toThrow(`\`${option}\``);
      }
    }
  });
});

test.each([
  ['approval', { when: false }],
  ['approval', { onVeto: 'halt' }],
  ['budget', { per: '', window: '1d' }],
  ['judge', { tool: [] }],
  ['maxCalls', { tool: [] }],
  ['onlyAfter', { key: null }],
  ['redact', { tool: [] }],
  ['redact', { pattern: /(?:)/ }],
  ['redact', { tool: 'look', covers: ['replies'] }],
  ['stopLoops', { repeats: 1.5 }],
  ['stopLoops', { vetoes: '5' }],
])('%s refuses %o', (guard, options) => {
  expect(() => make(guard, options)).toThrow(`\`${Object.keys(options)[0]}\``);
});

test.each([
  ['approval', 'when', {}],
  ['budget', 'amount', {}],
  ['budget', 'max', {}],
  ['budget', 'per', { window: '1d' }],
  ['grounded', 'value', {}],
  ['maxCalls', 'max', { tool: 'order' }],
  ['oneAtATime', 'key', {}],
  ['onlyAfter', 'key', {}],
  ['redact', 'pattern', {}],
])('a call does not run if the `%s` guard gets nothing of use from `%s`', async (guard, option, more) => {
  for (const value of [undefined, null, {}, Number.NaN]) {
    const hooks = [make(guard, { [option]: () => value, ...more })];
    const answer = () => ({ deny: { by: 'Ada' } });
    const { ran } = await play(hooks, turns(look(1), order(2)), { answer }).catch((error) => error);
    expect(ran).not.toContain(2);
  }
});

test('chatHandler and the views of a trace refuse an unknown option', () => {
  const chat = (more) => () => chatHandler({ agents: {}, agent: 'shop', authorize: () => null, ...more });
  expect(chat({ maxBodyByte: 1 })).toThrow('Did you mean "maxBodyBytes"?');
  expect(chat({ context: {} })).toThrow('no option "context"');
  expect(chat({ reveal: { reason: true } })).toThrow('Did you mean "reasons"?');
  expect(chat({ reveal: { reasons: 'false' } })).toThrow('true or false');
  expect(() => traceToHtml([], { original: true })).toThrow('Did you mean "originals"?');
  expect(() => traceToText({}, { colour: true })).toThrow('Did you mean "color"?');
});
