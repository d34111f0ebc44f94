// The ledger's arithmetic, which needs no server.
import { expect, test } from 'vitest';
import { compact, emptyAt, emptyLedger, spend, take } from '../../dist/esm/budgets/ledger.js';
import { readHistoryFile } from '../../dist/esm/history/history-file.js';
import { ledgerIn } from '../../dist/esm/history/ledger-history.js';

const HOUR = 3_600_000;
const WEEK = 168 * HOUR;
const claimOf = (amount, windowMs, more) => ({ rule: 'r', key: 'k', amount, max: 10, windowMs, ...more });

/** Makes each claim at its hour, and gives each receipt's outcome and `used`. */
function play(...claims) {
  let ledger = emptyLedger(claims[0][1]);
  return claims.map(([hour, claim], index) => {
    const [next, { outcome, used }] = take(ledger, `call-${index}`, claim, hour * HOUR);
    ledger = next;
    return `${outcome} ${used}`;
  });
}

test('each claim is checked over its own window, against the holds of every window', () => {
  const [short, long] = [(amount) => claimOf(amount, HOUR), (amount) => claimOf(amount, WEEK)];
  expect(play([0, long(6)], [2, short(3)], [4, short(8)], [6, long(1)], [169, long(1)], [173, long(1)])).toEqual([
    'granted 0',
    'granted 0',
    'granted 0',
    'refused 17',
    'refused 11',
    'granted 0',
  ]);
});

test('a hold counts from its grant until a window after its call could last have acted', () => {
  const claim = claimOf(6, HOUR, { actsWithinMs: HOUR / 2 });
  expect(play([0, claim], [0, claim], [1.49, claim], [1.5, claim])).toEqual([
    'granted 0',
    'refused 6',
    'refused 6',
    'granted 0',
  ]);
});

test('a refusal says when its amount will first fit, unless it never will', () => {
  const holds = [
    { id: 'slow', amount: 3, at: 0, actsWithinMs: 5000 },
    { id: 'first', amount: 4, at: 1000 },
    { id: 'second', amount: 3, at: 2000 },
  ];
  const ledger = { ...emptyLedger(claimOf(0, HOUR)), holds };
  const ask = (amount, now, more) => take(ledger, 'new', claimOf(amount, HOUR, more), now)[1];
  expect([4, 5, 8, 11].map((amount) => ask(amount, 3000).retryAt - HOUR)).toEqual([1000, 2000, 5000, Number.NaN]);
  expect([ask(5, HOUR + 1999).outcome, ask(5, HOUR + 2000)]).toEqual([
    'refused',
    { outcome: 'granted', used: 3, at: HOUR + 2000 },
  ]);
  expect(ask(50, 3000, { needs: 4 }).retryAt).toBe(HOUR + 1000);
  // What is spent counts too, though it did not fit.
  const spent = (amount) => spend(ledger, 'new', claimOf(amount, HOUR), 9000)[1].retryAt - HOUR;
  expect([2, 3, 11].map(spent)).toEqual([1000, 2000, 9000]);
});

test('merging old holds counts no less, and at most 1% more, for a short window beside a long one', () => {
  const holds = Array.from({ length: 50_000 }, (_, n) => ({ id: `${n}`, amount: 1, at: n * 500, actsWithinMs: 9000 }));
  const whole = { ...emptyLedger(claimOf(0, WEEK)), holds };
  const now = 50_000 * 500;
  const merged = compact(compact(whole, now - HOUR), now);
  expect([merged.holds.length < 3000, emptyAt(merged)]).toEqual([true, emptyAt(whole)]);
  for (const windowMs of [HOUR, 3 * HOUR, WEEK]) {
    const [exact, rough] = [whole, merged].map((ledger) => take(ledger, 'new', claimOf(0, windowMs), now)[1].used);
    expect(rough).toBeGreaterThanOrEqual(exact);
    expect(rough).toBeLessThanOrEqual(exact * 1.01);
  }
});

test("a ledger of the first version is read with the answers it gave, although today's rules would differ", () => {
  const history = readHistoryFile(`${import.meta.dirname}/../fixtures/histories/v1/two-windows-ledger.json`);
  expect(ledgerIn(history).holds.map((hold) => hold.id)).toEqual(['short', 'long-again']);
});
