import { describe, expect } from 'vitest';
import { gate, test } from '../support/lab.js';
import { executionsOf } from '../support/long-runs.js';
import { asks } from '../support/provider.js';
import { askFirst, limit, look, order, turns } from '../support/shop.js';

/** About every second turn. */
const OFTEN = { rollover: { afterEvents: 20 }, maxTurns: 200 };
const ones = (count) => Array.from({ length: count }, () => order(1));
const say = (lab, message, options) => lab.client.chat(lab.name, { id: lab.name, message, ...OFTEN, ...options });

/** Worker options that call `act` while the first decision to roll over is being stored. */
function atRollover(act) {
  let done = false;
  const execute = async (input, next) => {
    if (input.args[0]?.next?.step === 'rollover' && !done) {
      done = true;
      await act();
    }
    return next(input);
  };
  return { interceptors: { activity: [() => ({ inbound: { execute } })] } };
}

/** An update cannot return while its workflow is busy, so the rollover waits only until the server has it. */
function sentAtRollover(lab, send) {
  const sent = gate();
  return [sent, atRollover(() => Promise.all([lab.arrivalOf(1), sent.open(send())]))];
}

describe.concurrent('at the moment of a rollover', () => {
  test('a message is answered once', async ({ lab }) => {
    const [sent, options] = sentAtRollover(lab, () => say(lab, 'More.'));
    await lab.worker({ replies: [...turns(...ones(3)), ...turns(order(2)), 'Last.'], options });
    expect((await say(lab, 'Order.')).turns).toBe(4);
    expect((await sent).turns).toBe(6);
    expect((await say(lab, 'Bye.')).output).toBe('Last.');
    expect(lab.quantities).toEqual([1, 1, 1, 2]);
  });

  test('an approval is taken once', async ({ lab }) => {
    const asked = gate();
    const [sent, options] = sentAtRollover(lab, () => lab.client.approve(lab.name, { by: 'Ada' }));
    const replies = [{ calls: [order(8)] }, ...turns(look(1), look(2), look(3)), 'Ordered.'];
    await lab.worker({ replies, hooks: askFirst, options, onApprovalRequest: asked.open });
    await Promise.all([say(lab, 'Order.'), asked.then(() => say(lab, 'Look.')), sent]);
    await lab.event(lab.name, 'turn', 6);
    expect(lab.quantities.toSorted()).toEqual([1, 2, 3, 8]);
    await expect(lab.client.approve(lab.name, { by: 'Bo' })).rejects.toMatchObject({ code: 'closed' });
  });

  test('an approval is taken by the first task of the new execution', async ({ lab }) => {
    const [asked, stopped] = [gate(), gate()];
    const replies = [{ calls: [order(8)] }, ...turns(look(1), look(2), look(3)), 'Ordered.'];
    const options = atRollover(() => stopped.open(lab.close()));
    await lab.worker({ replies, hooks: askFirst, options, onApprovalRequest: asked.open });
    const said = Promise.all([say(lab, 'Order.'), asked.then(() => say(lab, 'Look.'))]);
    await stopped;
    expect(await executionsOf(lab, lab.name)).toHaveLength(2);
    const arrived = lab.arrivalOf(1);
    const approved = lab.client.approve(lab.name, { by: 'Ada' });
    await Promise.all([approved, said, arrived.then(() => lab.worker({ replies, hooks: askFirst }))]);
    await lab.event(lab.name, 'turn', 6);
    expect(lab.quantities.toSorted()).toEqual([1, 2, 3, 8]);
  });

  test('a cancel ends the run', async ({ lab }) => {
    await lab.worker({ replies: turns(...ones(9)), options: atRollover(() => lab.client.cancel(lab.name)) });
    const { result } = await lab.start({ id: lab.name, ...OFTEN });
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { effects: ones(2) } });
    expect(lab.ran).toHaveLength(2);
  });

  test('an interrupt ends the exchange', async ({ lab }) => {
    const [sent, options] = sentAtRollover(lab, () => lab.client.interrupt(lab.name));
    const model = {
      timeoutMs: 600_000,
      attempts: 1,
      complete: ({ turn }) => (turn > 2 ? gate() : asks(order(1)).body.choices[0]),
    };
    await lab.worker({ model, options });
    expect(await say(lab, 'Order.')).toMatchObject({ ended: 'interrupted', effects: ones(2) });
    await sent;
  });

  test('a deploy applies from the next call, and counts what came before', async ({ lab }) => {
    const replies = turns(...ones(5));
    const deployed = gate();
    const options = atRollover(() => deployed.open(lab.deploy({ replies, hooks: limit, params: { max: 3 } })));
    await lab.worker({ replies, options });
    const { result } = await lab.start(OFTEN);
    await deployed;
    expect(await result()).toMatchObject({ effects: ones(3), vetoes: { length: 2 } });
    expect(lab.ran).toHaveLength(3);
  });
});
