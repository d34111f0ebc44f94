import { condition, continueAsNew, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import { compact, type Granting, type Ledger, liveHolds, release, take } from '../agent/ledger.js';
import { type HoldRequest, UPDATE } from '../agent/protocol.js';

/** Far below the 2,000 that Temporal allows, which also keeps a replay short. */
const UPDATES_PER_EXECUTION = 400;
/** A new ledger is empty until its first claim arrives. */
const FIRST_CLAIM_MS = 60_000;

/** One shared budget. Updates are handled one at a time, which is all the locking there is. */
export async function loopVetoLedger(carried: Ledger): Promise<void> {
  let ledger = carried;
  let updates = 0;

  setHandler(defineUpdate<Granting, [HoldRequest]>(UPDATE.take), ({ id, claim }) => {
    const [next, receipt] = take(ledger, id, claim, Date.now());
    ledger = next;
    updates++;
    return receipt;
  });
  setHandler(defineUpdate<void, [HoldRequest]>(UPDATE.release), ({ id }) => {
    ledger = release(ledger, id, Date.now());
    updates++;
  });

  const isFull = () => updates >= UPDATES_PER_EXECUTION || workflowInfo().continueAsNewSuggested;
  await condition(() => updates > 0 || ledger.holds.length > 0, FIRST_CLAIM_MS);

  while (!isFull()) {
    const holds = liveHolds(ledger, Date.now());
    if (holds.length === 0) return;
    const { windowMs } = ledger;
    const emptyIn = Math.max(...holds.map((hold) => hold.at)) + windowMs - Date.now();
    await condition(() => isFull() || ledger.windowMs !== windowMs, emptyIn, { summary: 'until the window is empty' });
  }
  await continueAsNew<typeof loopVetoLedger>(compact(ledger, Date.now()));
}
