import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  defineUpdate,
  patched,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { applyAsFirstVersion, asFirstVersion, LEDGER_PATCH } from '../budgets/first-version.js';
import { apply, book, compact, emptyAt, type HoldRequest, isLocked, keptFor, type Ledger } from '../budgets/ledger.js';
import { asSecondVersion, needsOwnersPatch, OWNERS_PATCH } from '../budgets/second-version.js';
import { RELEASE_SIGNAL, UPDATE } from '../format/protocol.js';

/** Far below the 2,000 updates that Temporal allows. */
const REQUESTS_PER_EXECUTION = 400;
/** A replay takes a step for each batch, among those of all the runs that a cold worker has. Requests fail meanwhile. */
const BATCHES_PER_EXECUTION = 100;
/** A new ledger is empty until its first request arrives. */
const FIRST_REQUEST_MS = 60_000;

/**
 * One shared budget. Requests are handled one at a time, which is all the locking there is. It ignores a
 * cancel, such as one sent to every running workflow, because its holds still count.
 */
export function loopVetoLedger(carried: Ledger): Promise<void> {
  return CancellationScope.nonCancellable(() => keepLedger(carried));
}

async function keepLedger(carried: Ledger): Promise<void> {
  const isFirstVersion = !patched(LEDGER_PATCH);
  let ledger = isFirstVersion ? asFirstVersion(carried) : carried;
  let [requests, batches] = [0, 0];

  function handle(given: HoldRequest[]) {
    const batch = given.some(needsOwnersPatch) && !patched(OWNERS_PATCH) ? given.map(asSecondVersion) : given;
    const booked = book(ledger, batch, Date.now(), patched(LEDGER_PATCH) ? apply : applyAsFirstVersion);
    ledger = booked.ledger;
    requests += batch.length;
    if (!isFirstVersion) batches++;
    return booked.receipts;
  }
  setHandler(defineSignal<[HoldRequest[]]>(RELEASE_SIGNAL), (batch) => {
    if (patched(LEDGER_PATCH)) handle(batch);
  });
  // Nothing sends `spend` now, but the history of an open ledger may hold it.
  for (const name of [UPDATE.book, UPDATE.spend]) setHandler(defineUpdate<unknown, [HoldRequest[]]>(name), handle);

  const isFull = () =>
    requests >= REQUESTS_PER_EXECUTION || batches >= BATCHES_PER_EXECUTION || workflowInfo().continueAsNewSuggested;
  await condition(() => requests > 0 || ledger.holds.length > 0, FIRST_REQUEST_MS);

  while (!isFull()) {
    const emptyIn = emptyAt(ledger) - Date.now();
    if (emptyIn <= 0 && !isLocked(ledger)) return;
    if (emptyIn <= 0) {
      await condition(() => isFull() || !isLocked(ledger));
      continue;
    }
    const kept = keptFor(ledger);
    await condition(() => isFull() || keptFor(ledger) !== kept, emptyIn, { summary: 'until the window is empty' });
  }
  await continueAsNew<typeof loopVetoLedger>(compact(ledger, Date.now()));
}
