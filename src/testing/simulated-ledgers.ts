import { emptyLedger, type Ledger, ledgerKey, release, spend, take } from '../budgets/ledger.js';
import type { InMemoryRun } from '../core/in-memory.js';
import type { StepPorts } from '../core/ports.js';
import { callAt } from '../core/record/record.js';
import type { Claim } from '../format/facts.js';

/** The state of shared budgets and locks. Give one to several simulations, and they share it. */
export class SharedBudgets extends Map<string, Ledger> {}

/** For each lock, the promise that the last simulation in its queue will let go. */
const queues = new WeakMap<SharedBudgets, Map<string, Promise<void>>>();

type LedgerSteps = Pick<StepPorts, 'reserve' | 'release' | 'confirm' | 'lock' | 'unlock' | 'spend'>;

/** The ledger steps of one simulation. `unlockAll` stands for a lease that runs out. */
export function simulatedLedgers(id: string, run: InMemoryRun, budgets: SharedBudgets) {
  const locks = queues.get(budgets) ?? new Map<string, Promise<void>>();
  queues.set(budgets, locks);
  const held: (() => void)[] = [];
  const unlockAll = () => {
    for (const letGo of held.splice(0)) letGo();
  };
  const holdOf = (call: number) => `${id}-${call}-${callAt(run.record, call).clearings}`;
  const ledgerOf = (claim: Claim) => budgets.get(ledgerKey(claim)) ?? emptyLedger(claim);

  function book(action: typeof take, hold: string, claim: Claim) {
    // A simulated call acts at once, so its window begins at its grant.
    const [ledger, receipt] = action(ledgerOf(claim), hold, { ...claim, actsWithinMs: 0 }, run.now());
    budgets.set(ledgerKey(claim), ledger);
    return receipt;
  }

  const steps: LedgerSteps = {
    reserve: ({ call, claim }) => [{ type: 'reserved', call, receipt: book(take, holdOf(call), claim) }],
    release({ call, claims }) {
      for (const claim of claims) budgets.set(ledgerKey(claim), release(ledgerOf(claim), holdOf(call), run.now()));
      return [{ type: 'released', call }];
    },
    confirm: ({ call }) => [{ type: 'confirmed', call }],
    async lock({ call, claim }) {
      const before = locks.get(ledgerKey(claim));
      locks.set(ledgerKey(claim), new Promise((letGo) => held.push(letGo)));
      await before;
      return [{ type: 'locked', call, receipt: { outcome: 'granted', used: 0, at: run.now() } }];
    },
    unlock({ call }) {
      unlockAll();
      return [{ type: 'unlocked', call }];
    },
    spend() {
      const { number, claims } = run.record.metering;
      return [{ type: 'spent', receipts: claims.map((claim) => book(spend, `${id}-tokens-${number}`, claim)) }];
    },
  };
  return { steps, unlockAll };
}
