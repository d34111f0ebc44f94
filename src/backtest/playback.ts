import type { Agent } from '../api/define-agent.js';
import { drive } from '../core/loop.js';
import { type Ports, perform, type StepPorts } from '../core/ports.js';
import { BLANK, callAt, lookupOf } from '../core/record/record.js';
import { closing } from '../core/scopes/scope.js';
import type { Claim, Fact, FactOf, Settings } from '../format/facts.js';
import { type Change, changesBetween } from './changes.js';
import { type Recording, type Timed, wasCutShort, wasNeverJudged } from './recording.js';
import { RunLog } from './run-log.js';
import type { SimulatedBudgets } from './simulated-budgets.js';
import { SortedFacts } from './sorted-facts.js';

const NOTHING_MORE = closing('run', { ended: 'cancelled' });
/** Where the real run left something undecided, the next exchange follows, if there was one. */
const CUT_SHORT: Fact = { type: 'interrupted', number: 0 };

/** The recording decides how many turns and messages there are, so the run's own limits on them are lifted. */
const unlimited = (settings: Settings): Settings => ({ ...settings, idleMs: 1, maxTurns: Infinity });

/** Drives the loop under an agent's present hooks, answers each step from a recording, and tells what differs. */
export async function playBack(agent: Agent, recording: Recording, budgets: SimulatedBudgets): Promise<Change[]> {
  const playback = new Playback(recording, budgets);
  const subagents =
    agent.subagents && new Map([...agent.subagents].map(([name, each]) => [name, { ...each, maxTurns: undefined }]));
  await drive({ ...agent, ...(subagents && { subagents }) }, playback.ports());
  return changesBetween(recording, playback.was, playback.would, playback.recorded.conversation.unreached);
}

class Playback {
  private now: number;
  readonly was: RunLog;
  readonly would: RunLog;
  readonly recorded = new SortedFacts();

  constructor(
    { facts, startedAt, handed = BLANK }: Recording,
    private readonly budgets: SimulatedBudgets,
  ) {
    this.now = startedAt;
    const task = handed.task && { ...handed.task, maxTurns: undefined };
    // The real run rolled over before it had taken too many updates.
    const execution = { ...handed.execution, updatesBefore: Infinity };
    this.was = new RunLog(handed);
    this.would = new RunLog({ ...handed, settings: unlimited(handed.settings), task, execution });
    for (const each of facts) {
      this.was.add(each.fact, each.record);
      this.recorded.add(each);
    }
    const freedAt = new Map(this.recorded.resolved.map(({ fact, at }) => [fact.call, at]));
    for (const call of this.was.calls) {
      const gaveBack = call.phase === 'lapsed' || ['failed', 'vetoed', 'skipped'].includes(call.status);
      if (!gaveBack || freedAt.has(call.position)) budgets.noteReal(call, 'take', freedAt.get(call.position));
    }
    for (const booking of this.recorded.bookings.unplayed) budgets.noteReal(booking, 'spend');
  }

  /** Nothing cancels a back-test, and it has no history to fill. */
  ports(): Ports {
    const { would } = this;
    const steps = this.steps();
    return {
      run: would,
      opening: () => this.opening(),
      situation: () => ({
        now: this.now,
        cancelled: false,
        history: { bytes: 0, events: 0 },
        taskBytes: null,
        resolutions: this.recorded.resolved.flatMap(({ fact, turn, at }) =>
          turn <= would.record.turn && at <= this.now ? fact : [],
        ),
        arrivals: this.recorded.waits.arrivedBy(this.now, would.record),
        interrupts: (record) => record.interrupts + Number(wasNeverJudged(this.was, record)),
        handover: () => 'not now',
        recordedRequest: this.recorded.conversation.request,
      }),
      journal: (decide) => decide(),
      perform: (step) => perform(steps, step),
      witness: (fact, _before, after) => {
        would.add(fact, after);
        this.recorded.waits.played(fact);
      },
    };
  }

  private opening(): Fact[] {
    const first = this.play(null, 'started', 'continued');
    if (first?.type !== 'started') return first ? [] : [NOTHING_MORE];
    const recalled = this.play(null, 'recalled');
    return [{ ...first, settings: unlimited(first.settings) }, ...(recalled ? [recalled, ...this.converse()] : [])];
  }

  private steps(): StepPorts {
    const converse = () => this.converse();
    const endOfWait = () => {
      const { facts, at = this.now } = this.recorded.waits.end(this.would.record, (call) => this.isCutShort(call));
      this.now = Math.max(this.now, at);
      return facts ?? [CUT_SHORT];
    };
    return {
      model: converse,
      diagnose: converse,
      compact: converse,
      idle: converse,
      yield: () => [],
      rollover: () => [],
      lookup: () => {
        const { finding, at = this.now } = this.recorded.findings.answer(
          lookupOf(this.would.record),
          this.would.record,
        );
        this.now = Math.max(this.now, at);
        return [{ type: 'found', finding }];
      },
      lock: ({ call }) => {
        if (this.isCutShort(call)) return [CUT_SHORT];
        return [
          this.play(call, 'locked') ?? { type: 'locked', call, receipt: { outcome: 'granted', used: 0, at: this.now } },
        ];
      },
      unlock: ({ call }) => [this.play(call, 'unlocked') ?? { type: 'unlocked', call }],
      confirm: ({ call }) => [this.play(call, 'confirmed') ?? { type: 'confirmed', call }],
      awaitResume: ({ call }) => [this.play(call, 'resumed') ?? { type: 'resumed', call }],
      report: ({ call }) => [this.play(call, 'reconciled', 'reported') ?? { type: 'reported', call }],
      spend: async () => {
        const { record } = this.would;
        const { bookings, conversation } = this.recorded;
        const real = bookings.play(record, conversation.next) ?? { asked: [], at: this.now };
        const take = (claim: Claim) => this.budgets.take(claim, real, this.now, 'spend');
        const receipts = await Promise.all(record.metering.claims.map(take));
        this.now = Math.max(this.now, real.at);
        return [{ type: 'spent', receipts }];
      },
      dispatch: ({ calls }) => calls.flatMap((call) => this.outcome(call)),
      ask: endOfWait,
      awaitOutcome: endOfWait,
      reserve: async ({ call, claim }) => {
        if (this.isCutShort(call)) return [CUT_SHORT];
        const receipt = await this.budgets.take(claim, this.was.callAt(call), this.now);
        // The loop lets a hold that is old lapse, so a grant has the time at which it was really made, or now.
        const real = this.play(call, 'reserved')?.receipt;
        const at = real && 'at' in real ? real.at : this.now;
        return [{ type: 'reserved', call, receipt: 'at' in receipt ? { ...receipt, at } : receipt }];
      },
      release: ({ call }) => {
        // A resolution frees a hold at its own time, which other runs may not have reached yet.
        if (!this.recorded.resolved.some(({ fact }) => fact.call === call)) this.budgets.release(this.was.callAt(call));
        this.play(call, 'released');
        return [{ type: 'released', call }];
      },
    };
  }

  private play<Type extends Fact['type']>(subject: number | null, ...types: Type[]) {
    return this.playIf(subject, (fact): fact is FactOf<Type> => types.some((type) => type === fact.type));
  }

  /** Takes the first recorded fact that is wanted, and moves the clock on to it. */
  private playIf<Wanted extends Fact>(subject: number | null, isWanted: (fact: Fact) => fact is Wanted) {
    const facts = this.recorded.unplayed.get(subject) ?? [];
    const found = facts.find((timed): timed is Timed<Wanted> => isWanted(timed.fact));
    if (!found) return undefined;
    facts.splice(facts.indexOf(found), 1);
    this.now = Math.max(this.now, found.at);
    return found.fact;
  }

  private converse(): Fact[] {
    const { fact = NOTHING_MORE, at = this.now } = this.recorded.conversation.play(this.was, this.would) ?? {};
    this.now = Math.max(this.now, at);
    return fact.type === 'abandoned' ? [fact, CUT_SHORT] : [fact];
  }

  private isCutShort(call: number): boolean {
    const real = this.was.callAt(call);
    const judged = callAt(this.would.record, call);
    return wasCutShort(real) || (real.skipped === 'cut short' && 'earlier' in judged && judged.earlier !== undefined);
  }

  /** A call that never ran counts as an effect with no result, which no `post` hook can judge. */
  private outcome(call: number): Fact[] {
    const real = this.play(call, 'returned', 'threw', 'lapsed');
    if (real) return [real];
    if (this.isCutShort(call)) return [{ type: 'lapsed', call, reason: '' }, CUT_SHORT];
    return [
      { type: 'returned', call, result: null },
      { type: 'settled', call, hooks: [] },
    ];
  }
}
