import { approval, budget, cardNumbers, defineAgent, oneAtATime, onlyAfter, redact, stopLoops, veto } from 'loop-veto';
import { z } from 'zod';

/** The part of a look-up's result that the rules rely on. */
const Order = z.object({ customerId: z.string(), paidCents: z.int(), refundedCents: z.int() });

const orderId = z.string().regex(/^[A-Z]-\d+$/);
const Refund = z.object({ orderId, cents: z.int().positive() });
const refunds = ['refund', 'refund_to_bank'] as const;

export default defineAgent({
  name: 'refunds',
  instructions:
    'You are a support agent. Look an order up before you refund it, and email the customer once you have. ' +
    'An order that was paid by transfer is refunded to the bank. Amounts are in cents. Answer briefly.',
  context: z.object({ customerId: z.string() }),
  tools: {
    look_up_order: { description: 'Look up an order.', input: z.object({ orderId }), effect: 'read', output: Order },
    refund: {
      description: 'Refund all or part of an order.',
      input: Refund,
      effect: 'idempotent',
      // Other refunds of the order wait for as long as this one's attempts take.
      timeout: '10s',
    },
    refund_to_bank: { description: "Refund by a transfer to the customer's bank.", input: Refund },
    // The address comes from the context, so the model cannot choose who gets the email.
    email_customer: { description: 'Email the customer.', input: z.object({ subject: z.string(), body: z.string() }) },
  },
  hooks: [
    stopLoops({ name: 'no_loops' }),
    {
      name: 'own_orders_only',
      post(call, run) {
        if (call.tool !== 'look_up_order' || call.status !== 'done') return;
        if (Order.parse(call.result).customerId !== run.context.customerId) {
          return veto(`order ${call.args.orderId} belongs to another customer`);
        }
      },
    },
    // A withheld look-up does not count, so this also keeps refunds to the customer's own orders.
    onlyAfter({ name: 'look_up_first', tool: refunds, after: 'look_up_order', key: (args) => args.orderId }),
    // Without this, two chats could both read that the whole amount is left, and both refund it.
    oneAtATime({ name: 'one_refund_at_a_time', tool: refunds, key: (args) => args.orderId }),
    {
      name: 'no_more_than_paid',
      pre(call, run) {
        if (call.tool !== 'refund' && call.tool !== 'refund_to_bank') return;
        // The rule reads the order itself, and again after an approval and once the refund has its turn.
        const order = run.read('look_up_order', { orderId: call.args.orderId });
        const left = order.paidCents - order.refundedCents;
        if (call.args.cents > left) return veto(`only ${left} cents of that order can be refunded`, { onVeto: 'stop' });
      },
    },
    approval({
      name: 'large_refunds',
      tool: 'refund',
      // What the order has had already counts too, or a large refund could be made as two small ones.
      when: ({ orderId, cents }, run) => run.read('look_up_order', { orderId }).refundedCents + cents > 10_000,
      reason: 'refunds over $100 need a second pair of eyes',
      timeout: '24h',
    }),
    // A transfer cannot be called back. So the customer confirms each, and a large one also needs two people.
    approval({
      name: 'confirm_transfers',
      tool: 'refund_to_bank',
      from: 'user',
      reason: 'A transfer cannot be undone.',
    }),
    approval({
      name: 'large_transfers',
      tool: 'refund_to_bank',
      when: ({ orderId, cents }, run) => run.read('look_up_order', { orderId }).refundedCents + cents > 10_000,
      reason: 'transfers over $100 need two people in finance',
      from: 'finance',
      count: 2,
    }),
    budget({
      name: 'daily_refunds',
      tool: refunds,
      amount: (args) => args.cents,
      max: 30_000,
      per: (context) => context.customerId,
      window: '1d',
    }),
    // The model never reads a card, so it cannot say one. Leaving replies out lets their text be streamed.
    redact({ name: 'no_card_numbers', pattern: cardNumbers, covers: ['results', 'prompts'] }),
  ],
});
