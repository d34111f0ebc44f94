// A team's own bundle: its workflows, an agent's, and the ledger that shared budgets need.
import { executeChild, proxyActivities } from '@temporalio/workflow';
import { agentWorkflow } from 'loop-veto/workflow';
import agent from '../groceries/agent.js';
import type * as activities from './activities.js';

export { loopVetoLedger } from 'loop-veto/workflow';

export const groceries = agentWorkflow(agent);

const { shoppingList } = proxyActivities<typeof activities>({ startToCloseTimeout: '10s' });

/** Runs the agent as a child, and returns how many items it ordered. */
export async function restock(kitchen: string): Promise<number> {
  const { effects } = await executeChild(groceries, { args: [{ prompt: await shoppingList(kitchen) }] });
  return effects.reduce((total, { args }) => total + args.quantity, 0);
}
