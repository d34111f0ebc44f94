import { emptyLedger, type Ledger, ledgerKey, release, spend, take } from '../budgets/ledger.js';
import type { InMemoryRun } from '../core/in-memory.js';
import type { StepPorts } from '../core/ports.js';
import { callAt } from '../core/record/record.js';
import type { Claim } from '../format/facts.js';

/** The state of shared budgets and locks. Give one to several simulations, and they share it. */
export class SharedBudgets extends Map<string, Ledger> {}

/** For each lock, the promise that the last simulation in its queue will let go. It gives the write that keeps it. */
const queues = new WeakMap<SharedBudgets, Map<string, Promise<string | undefined>>>();

type LedgerSteps = Pick<StepPorts, 'reserve' | 'release' | 'confirm' | 'lock' | 'unlock' | 'spend' | 'report'>;

/** The ledger steps of one simulation. */
export function simulatedLedgers(id: string, run: InMemoryRun, budgets: SharedBudgets): LedgerSteps {
  const locks = queues.get(budgets) ?? new Map<string, Promise<string | undefined>>();
  queues.set(budgets, locks);
  const held: ((unknown: string | undefined) => void)[] = [];
  const letGo = (unknown?: string) => {
    for (const each of held.splice(0)) each(unknown);
  };
  const holdOf = (call: number) => `${id}-${call}-${callAt(run.record, call).clearings}`;
  const ledgerOf = (claim: Claim) => budgets.get(ledgerKey(claim)) ?? emptyLedger(claim);

  function book(action: typeof take, hold: string, claim: Claim) {
    // A simulated call acts at once, so its window begins at its grant.
    const [ledger, receipt] = action(ledgerOf(claim), hold, { ...claim, actsWithinMs: 0 }, run.now());
    budgets.set(ledgerKey(claim), ledger);
    return receipt;
  }
  const free = (hold: string, claim: Claim) => budgets.set(ledgerKey(claim), release(ledgerOf(claim), hold, run.now()));

  return {
    reserve: ({ call, claim }) => [{ type: 'reserved', call, receipt: book(take, holdOf(call), claim) }],
    release({ call, claims }) {
      for (const claim of claims) free(holdOf(call), claim);
      return [{ type: 'released', call }];
    },
    confirm: ({ call }) => [{ type: 'confirmed', call }],
    async lock({ call, claim }) {
      const before = locks.get(ledgerKey(claim));
      const turn = new Promise<string | undefined>((resolve) => held.push(resolve));
      locks.set(ledgerKey(claim), before?.then((unknown) => unknown ?? turn) ?? turn);
      const unknown = await before;
      const outcome = unknown ? 'refused' : 'granted';
      return [{ type: 'locked', call, receipt: { outcome, used: unknown ? 1 : 0, at: run.now(), unknown } }];
    },
    unlock({ call }) {
      letGo();
      return [{ type: 'unlocked', call }];
    },
    report({ call }) {
      letGo(`${id}@${call}`);
      return [{ type: 'reported', call }];
    },
    spend() {
      const { number, claims, stage, replaces } = run.record.metering;
      for (const claim of replaces ? claims : []) free(`${id}-tokens-${replaces}`, claim);
      const action = stage === 'hold' ? take : spend;
      return [{ type: 'spent', receipts: claims.map((claim) => book(action, `${id}-tokens-${number}`, claim)) }];
    },
  };
}
