import { condition, continueAsNew, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import { book, compact, type Granting, type HoldRequest, type Ledger, liveHolds } from '../budgets/ledger.js';
import { UPDATE } from '../format/protocol.js';

/** Far below the 2,000 updates that Temporal allows, which also keeps a replay short. */
const REQUESTS_PER_EXECUTION = 400;
/** A new ledger is empty until its first claim arrives. */
const FIRST_CLAIM_MS = 60_000;

/** One shared budget. Updates are handled one at a time, which is all the locking there is. */
export async function loopVetoLedger(carried: Ledger): Promise<void> {
  let ledger = carried;
  let requests = 0;

  setHandler(defineUpdate<(Granting | null)[], [HoldRequest[]]>(UPDATE.book), (batch) => {
    const [next, receipts] = book(ledger, batch, Date.now());
    ledger = next;
    requests += batch.length;
    return receipts;
  });

  const isFull = () => requests >= REQUESTS_PER_EXECUTION || workflowInfo().continueAsNewSuggested;
  await condition(() => requests > 0 || ledger.holds.length > 0, FIRST_CLAIM_MS);

  while (!isFull()) {
    const holds = liveHolds(ledger, Date.now());
    if (holds.length === 0) return;
    const { windowMs } = ledger;
    const emptyIn = Math.max(...holds.map((hold) => hold.at)) + windowMs - Date.now();
    await condition(() => isFull() || ledger.windowMs !== windowMs, emptyIn, { summary: 'until the window is empty' });
  }
  await continueAsNew<typeof loopVetoLedger>(compact(ledger, Date.now()));
}
