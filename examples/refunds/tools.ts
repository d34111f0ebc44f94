import { appendFile } from 'node:fs/promises';
import { defineTools, later, ToolError } from 'loop-veto/worker';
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

    // The bank says later how it went. It quotes the call's `id` to the webhook, which hands it to `agents.complete`.
    async refund_to_bank({ orderId, cents }, { id, idempotencyKey, signal }) {
      await payments(`/orders/${orderId}/refunds`, {
        method: 'POST',
        headers: { 'idempotency-key': idempotencyKey },
        body: JSON.stringify({ cents, reference: id }),
        signal,
      });
      return later({ timeout: '3d' });
    },

    async email_customer(email, { context, idempotencyKey }) {
      await appendFile('outbox.jsonl', `${JSON.stringify({ idempotencyKey, to: context.customerId, ...email })}\n`);
      return 'sent';
    },
  },
  {
    // Post a message to your staff in the first, and take its buttons away in the second.
    onApprovalRequest({ id, reason, from }) {
      if (from !== 'user') console.error(`Somebody should look at ${id}: ${reason}`);
    },
    onApprovalClosed({ request, outcome }) {
      if (request.from !== 'user') console.error(`Nobody need look at ${request.id} any more: ${outcome}`);
    },
  },
);
