import { appendFile } from 'node:fs/promises';
import { defineTools, ToolError } from 'loop-veto/worker';
import agent from './agent.js';
import { startPayments } from './payments.js';

const paymentsUrl = process.env.PAYMENTS_URL ?? startPayments();

async function payments(path: string, init: RequestInit): Promise<unknown> {
  const response = await fetch(`${await paymentsUrl}${path}`, init);
  if (response.ok) return response.json();
  // These two statuses are the service's word that nothing happened. After any other, it may have.
  if ([404, 422].includes(response.status)) throw new ToolError(await response.text());
  throw new Error(`The payments service answered ${response.status}`);
}

export default defineTools(
  agent,
  {
    look_up_order: ({ orderId }, { signal }) => payments(`/orders/${orderId}`, { signal }),

    refund: ({ orderId, cents }, { idempotencyKey, signal }) =>
      payments(`/orders/${orderId}/refunds`, {
        method: 'POST',
        headers: { 'idempotency-key': idempotencyKey },
        body: JSON.stringify({ cents }),
        signal,
      }),

    async email_customer(email, { context, idempotencyKey }) {
      await appendFile('outbox.jsonl', `${JSON.stringify({ idempotencyKey, to: context.customerId, ...email })}\n`);
      return 'sent';
    },
  },
  { onApprovalRequest: ({ id, reason }) => console.error(`Somebody should look at ${id}: ${reason}`) },
);
