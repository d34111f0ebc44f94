import { cardNumbers, redact } from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { look, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const hookOf = (options) => redact({ name: 'mask', ...options })({ look: {} });
const masked = (options, result) => hookOf(options).post({ tool: 'look', result })?.value ?? result;
const EMAIL = /\w+@example\.com/;

test('with no tool named it covers messages, results and replies, and with one only its results', async () => {
  const texts = async (more) => {
    const hooks = [redact({ name: 'mask', pattern: EMAIL, ...more })];
    const replies = [{ calls: [look(1)] }, 'c@example.com'];
    const run = await play(hooks, replies, { prompt: 'a@example.com', tools: { look: () => 'b@example.com' } });
    return [run.transcript[1].content, run.calls[0].result, run.output];
  };
  expect(await texts()).toEqual(Array(3).fill('[redacted]'));
  expect(await texts({ tool: 'look' })).toEqual(['a@example.com', '[redacted]', 'c@example.com']);
});

test('keys that mask to the same text stay apart', () => {
  expect(masked({ pattern: EMAIL }, { 'a@example.com': 17, '[redacted]': 5, 'b@example.com': 29 })).toEqual({
    '[redacted] (2)': 17,
    '[redacted]': 5,
    '[redacted] (3)': 29,
  });
});

test.each([
  [{ pattern: /[a-z]+/ }, 'one two', '[redacted] [redacted]'],
  [{ pattern: /(?<=key=)\S+/ }, { a: 'key=1', b: 2 }, { a: 'key=[redacted]', b: 2 }],
  [{ pattern: /\d/ }, { 1: true, 2: false }, { '[redacted]': true, '[redacted] (2)': false }],
  [{ pattern: /\S{3,}/, mask: '***' }, 'abcd ***', '*** ***'],
  [{ pattern: /https:\S+/ }, 'https://a/[redacted]/secret', '[redacted]'],
  [{ pattern: /ab/, mask: '' }, 'aabb.', '.'],
  [{ pattern: /\d*/ }, 'a1', 'a[redacted]'],
  [{ pattern: [/abc/, /bcd/] }, 'abcd', '[redacted]'],
])('masking with %o settles at once', (options, given, expected) => {
  expect(masked(options, given)).toEqual(expected);
  expect(hookOf(options).post({ tool: 'look', result: expected })).toBeUndefined();
});

test('a typed answer is masked inside its fields', async () => {
  const agent = { output: z.object({ summary: z.string(), password: z.string(), urgent: z.boolean() }) };
  const hooks = [redact({ name: 'mask', pattern: [/https:\S+/, /"password":"[^"]*"/] })];
  const object = { summary: 'See https://example.com/r', password: 'hunter2', urgent: true };
  expect((await play(hooks, [{ object }], { agent })).object).toEqual({
    summary: 'See [redacted]',
    password: '[redacted]',
    urgent: true,
  });
});

test('a write that would store the mask is refused softly, and a read is not', async () => {
  const input = z.object({ texts: z.array(z.string()) });
  const tools = { order: { description: 'Write.', input }, look: { description: 'Read.', input, effect: 'read' } };
  const call = (tool, text) => ({ tool, args: { texts: [text] } });
  const replies = turns(call('look', '[redacted]'), call('order', 'To [redacted].'), call('order', 'Net 30.'));
  const agent = shopWith([redact({ name: 'mask', pattern: EMAIL })], { tools, onVeto: 'stop' });
  const run = await simulate(agent, { replies });
  expect([run.ended, ...statuses(run.calls)]).toEqual(['no_tool_calls', 'done', 'vetoed', 'done']);
  expect(run.calls[1].result).toContain('Leave that part out');
});

test('a match stays only if its check gives false', () => {
  const check = (match) => ({ 1: true, 2: false })[match];
  expect(masked({ pattern: /\d/, check }, '1 2 3')).toBe('[redacted] 2 [redacted]');
});

describe('cardNumbers', () => {
  test.each([
    ['4111111111111111', '#'],
    ['4111 1111 1111 1111.', '#.'],
    ['5555-5555-5555-4444', '#'],
    ['4242\u00a04242\u00a04242\u00a04242', '#'],
    ['3782 822463 10005, 30569309025904, 4222222222222', '#, #, #'],
    ['2223003122003222 6011111111111117 6205500000000000004', '# # #'],
    ['order 12 4111 1111 1111 1111 12/29', 'order 12 # 12/29'],
    ['2026 4111-1111-1111-1111 737', '2026 # 737'],
    ['1767225600000 4111111111111111 5', '1767225600000 # 5'],
    ['card4111111111111111', 'card#'],
    [4111111111111111, '#'],
  ])('masks %s', (text, expected) => {
    expect(masked({ pattern: cardNumbers, mask: '#' }, text)).toBe(expected);
  });

  test('leaves clock times, UUIDs, fractions and numbers with a wrong check digit', () => {
    // With every last digit, one number of each kind passes Luhn's check.
    const texts = [...'0123456789'].flatMap((last) => [
      ...['176722560000', '176722560000000', '176722560000000000', '2026030114050'].map((time) => time + last),
      `2026-03-01 14 05 0${last}`,
      `41111111-1111-111${last}-8111-411111111111`,
      `7 41111111-1111-111${last}-a111-41111111111f`,
      `0.411111111111111${last}`,
    ]);
    texts.push('4111 1111 1111 1112');
    expect(masked({ pattern: cardNumbers }, texts)).toEqual(texts);
  });
});
