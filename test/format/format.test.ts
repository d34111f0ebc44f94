// What a worker or a reader does with an entry from a later release.
import { toTrace } from 'loop-veto/client';
import { describe, expect } from 'vitest';
import { test } from '../support/lab.js';
import { look, order, turns } from '../support/shop.js';

const entriesIn = ({ events }) =>
  events.flatMap((event) => {
    const data = event.markerRecordedEventAttributes?.details.result?.payloads[0].data;
    return data ? [JSON.parse(Buffer.from(data).toString())] : [];
  });

describe.concurrent('a later entry', () => {
  test.for([
    ['in a newer format', (entry) => ({ ...entry, format: 99 }), /format 99/],
    [
      'with an unknown fact',
      (entry) => ({ ...entry, facts: [...entry.facts, { type: 'undone', call: 0 }] }),
      /"undone"/,
    ],
    ['with an unknown step', (entry) => ({ ...entry, next: { step: 'leap' } }), /"leap"/],
  ])('%s stops a worker and a reader, and both say why', async ([, change, why], { lab }) => {
    let changing = true;
    const execute = async (input, next) => {
      const stored = await next(input);
      return changing && stored?.next?.step === 'dispatch' ? change(stored) : stored;
    };
    const options = { interceptors: { activity: [() => ({ inbound: { execute } })] } };
    await lab.worker({ replies: turns(order(1)), options });
    const { id, result } = await lab.start();
    expect((await lab.event(id, 'stalled')).cause).toMatch(why);
    expect(lab.ran).toEqual([]);

    changing = false;
    await result();
    const history = await lab.history(id);
    const [payload] = history.events.findLast((event) => event.markerRecordedEventAttributes)
      .markerRecordedEventAttributes.details.result.payloads;
    payload.data = Buffer.from(JSON.stringify(change(entriesIn(history).at(-1))));
    expect(() => toTrace(history)).toThrow(why);
  });
});

test('an entry carries the lowest format that can express it', async ({ lab }) => {
  const { id } = await lab.run({ replies: turns(look(1), order(1)) });
  const formats = entriesIn(await lab.history(id)).map(({ format = 1, next }) => `${next.step} ${format}`);
  expect(formats).toEqual(['model 1', 'dispatch 1', 'model 1', 'dispatch 2', 'model 1', 'end 1']);
});
