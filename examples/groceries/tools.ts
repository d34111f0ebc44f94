import { appendFile } from 'node:fs/promises';
import { defineTools } from 'loop-veto/worker';
import agent from './agent.js';

export default defineTools(agent, {
  async place_order({ item, quantity }, { workflowId, idempotencyKey }) {
    const order = { workflowId, idempotencyKey, item, quantity, at: new Date().toISOString() };
    await appendFile('orders.jsonl', `${JSON.stringify(order)}\n`);
    return `ordered ${quantity} x ${item}`;
  },
});
