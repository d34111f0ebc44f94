/**
 * The agent that most tests use. `hooks` and `extra` change it. This function and those it is given are
 * sent into the sandbox as text, so they may use nothing but their arguments.
 */
export function shop(lv, { name = 'shop', hooks = () => [], extra = (_lv, definition) => definition, params = {} }) {
  const { z } = lv;
  const input = z.object({ quantity: z.number() });
  const definition = {
    name,
    instructions: 'Be brief.',
    tools: {
      order: { description: 'Order.', input },
      pay: { description: 'Pay.', input, effect: 'idempotent', attempts: 2 },
      look: { description: 'Look.', input, effect: 'read', attempts: 2 },
    },
    hooks: hooks(lv, params),
  };
  return lv.defineAgent(extra(lv, definition, params));
}

export const limit = (lv, { max = 12 }) => [
  lv.budget({ name: 'limit', tool: ['order', 'pay'], amount: (args) => args.quantity, max }),
];
export const askFirst = (lv, { timeout }) => [lv.approval({ name: 'ask', tool: 'order', timeout })];

const callTo = (tool) => (quantity) => ({ tool, args: { quantity } });
export const [order, pay, look] = ['order', 'pay', 'look'].map(callTo);

/** A script: one reply for each call or list of calls, and then an answer. */
export const turns = (...calls) => [...calls.map((each) => ({ calls: [each].flat() })), 'Done.'];

export const statuses = (calls) => calls.map((call) => call.status);
export const callsOf = (trace) => trace.turns.flatMap((turn) => turn.calls);
