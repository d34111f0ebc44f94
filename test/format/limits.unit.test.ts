// Most values are passed by an estimate of their size, which must never let one through that is over a limit.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS, oversized } from '../../dist/esm/format/limits.js';

const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);

test('a value fits a limit of its stored size, and not one of a byte less', () => {
  const longest = ['\u0000\ud800', { '\u0001': '' }, -0.0000012345678901234567, [undefined], new Date(0)];
  fc.assert(
    fc.property<[unknown]>(fc.jsonValue({ maxDepth: 6, stringUnit: 'binary' }), (value) => {
      const bytes = Buffer.byteLength(JSON.stringify(value));
      expect(oversized('it', value, bytes)).toBeUndefined();
      expect(oversized('it', value, bytes - 1)).toContain('over the limit');
    }),
    { examples: longest.map((value): [unknown] => [value]) },
  );
});

test('a small value is refused once it nests too deep', () => {
  expect(oversized('it', nested(LIMITS.depth), LIMITS.argsBytes)).toBeUndefined();
  expect(oversized('it', nested(LIMITS.depth + 1), LIMITS.argsBytes)).toContain('nests more than');
});
