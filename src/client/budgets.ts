import type { Client } from '@temporalio/client';
import { leftOf } from '../budgets/amounts.js';
import { emptyAt, usedOf } from '../budgets/ledger.js';
import { LEDGER_PREFIX, LEDGER_WORKFLOW } from '../format/protocol.js';
import { describeIfAny } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { howLost, wasMoved, whyStuck } from '../history/ledger-health.js';
import { ledgerIn } from '../history/ledger-history.js';
import { isOpen } from '../history/status.js';
import { leaveOut, type OnUnreadable } from '../history/unreadable.js';
import { executions } from './listing.js';

export interface BudgetUse {
  rule: string;
  key: string;
  used: number;
  /** As the latest claim gave it, as is `windowMs`. */
  max: number;
  left: number;
  windowMs: number;
  /** Why the budget refuses every call, whatever is left. Absent while its ledger works. */
  broken?: string;
}

async function budgetOf(client: Client, id: string): Promise<BudgetUse | undefined> {
  // A list can lag, and can name an execution that a newer one has replaced.
  const latest = await describeIfAny(client, id);
  if (!latest) return undefined;
  const history = await fetchHistory(client, id);
  const ledger = ledgerIn(history);
  if (!ledger) return undefined;
  if (!isOpen(latest.workflowExecutionInfo) && emptyAt(ledger) <= Date.now()) return undefined;
  const { rule, key, max, windowMs } = ledger;
  const used = usedOf(ledger, Date.now());
  const fault = wasMoved(history) ? undefined : (howLost(latest) ?? whyStuck(latest));
  const broken = fault && { broken: `The ledger ${id} ${fault}.` };
  return { rule, key, used, max, left: leftOf(max, used), windowMs, ...broken };
}

export async function listBudgets(client: Client, onUnreadable: OnUnreadable): Promise<BudgetUse[]> {
  const ids = new Set<string>();
  for await (const { execution } of executions(client, [
    `WorkflowType = '${LEDGER_WORKFLOW}'`,
    "ExecutionStatus != 'Completed'",
    "ExecutionStatus != 'ContinuedAsNew'",
  ])) {
    if (execution?.workflowId?.startsWith(LEDGER_PREFIX.budget)) ids.add(execution.workflowId);
  }
  const budgets: BudgetUse[] = [];
  for (const id of ids) {
    const budget = await budgetOf(client, id).catch(leaveOut(id, onUnreadable));
    if (budget) budgets.push(budget);
  }
  return budgets.sort((a, b) => a.rule.localeCompare(b.rule) || a.key.localeCompare(b.key));
}
