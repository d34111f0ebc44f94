import { budget, defineAgent, oneAtATime, veto } from 'loop-veto';
import { tools } from '../bare/agent.js';

/** The rules of a refund, for which the size of the page stands for the order. */
export default defineAgent({
  name: 'refund',
  instructions: 'Be brief.',
  tools,
  hooks: [
    oneAtATime({ name: 'one_per_order', tool: 'fetch_page', key: (args) => String(args.bytes) }),
    { name: 'within_balance', pre: ({ args }, run) => (run.read('balance', args) < 1 ? veto('none left') : undefined) },
    budget({ name: 'daily', tool: 'fetch_page', amount: () => 1, max: 1e9, per: () => 'everyone', window: '1d' }),
  ],
});
