import type { Client } from '@temporalio/client';
import { leftOf } from '../budgets/amounts.js';
import { book, type HoldRequest, type Ledger, usedOf } from '../budgets/ledger.js';
import { LEDGER_WORKFLOW } from '../format/protocol.js';
import { type History, timeOf, valueIn } from '../history/history.js';
import { fetchHistory } from './events.js';
import { executions } from './listing.js';

export interface BudgetUse {
  rule: string;
  key: string;
  used: number;
  /** As the latest claim gave it, as is `windowMs`. */
  max: number;
  left: number;
  windowMs: number;
}

/** Plays a ledger's updates again, as its workflow did. A query would need a worker. */
function ledgerIn({ events }: History): Ledger | undefined {
  let ledger: Ledger | undefined;
  let now = 0;
  for (const event of events ?? []) {
    ledger ??= valueIn<Ledger>(event.workflowExecutionStartedEventAttributes?.input?.payloads?.[0]);
    if (event.workflowTaskStartedEventAttributes) now = timeOf(event);
    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    const requests = valueIn<HoldRequest[]>(update?.args?.payloads?.[0]);
    if (ledger && requests) [ledger] = book(ledger, requests, now);
  }
  return ledger;
}

export async function listBudgets(client: Client): Promise<BudgetUse[]> {
  const ids = new Set<string>();
  for await (const { execution } of executions(client, [
    `WorkflowType = '${LEDGER_WORKFLOW}'`,
    "ExecutionStatus = 'Running'",
  ])) {
    ids.add(execution?.workflowId ?? '');
  }
  const budgets: BudgetUse[] = [];
  for (const id of ids) {
    const ledger = ledgerIn(await fetchHistory(client, id));
    if (!ledger) continue;
    const { rule, key, max, windowMs } = ledger;
    const used = usedOf(ledger, Date.now());
    budgets.push({ rule, key, used, max, left: leftOf(max, used), windowMs });
  }
  return budgets.sort((a, b) => a.rule.localeCompare(b.rule) || a.key.localeCompare(b.key));
}
