// What each tool does. This file runs on the worker, and may do any I/O.
import { defineTools } from 'loop-veto/worker';
import agent from './agent.js';

export default defineTools(agent, {
  async grant_credits({ customer, credits }, { idempotencyKey }) {
    // Call your own service here, and pass it the key. If nothing happened, throw a `ToolError` to say so.
    return `granted ${credits} credits to ${customer}, under the key ${idempotencyKey}`;
  },
});
