import type { Agent } from '../api/define-agent.js';
import { InMemoryRun, type InMemorySteps, RunLog } from '../core/in-memory.js';
import { drive } from '../core/loop.js';
import { fold } from '../core/record/fold.js';
import { callAt, lookupOf } from '../core/record/record.js';
import type { Claim } from '../format/facts.js';
import { closing, type Fact, type FactOf, type Settings } from '../format/facts.js';
import { type Change, changesBetween } from './changes.js';
import { RecordedConversation } from './conversation.js';
import { RecordedFindings } from './recorded-findings.js';
import { type Recording, type Timed, wasCutShort } from './recording.js';
import type { RealClaims, SimulatedBudgets } from './simulated-budgets.js';

const NOTHING_MORE = closing({ ended: 'cancelled' });

/** The recording decides how many turns and messages there are, so the run's own limits on them are lifted. */
const unlimited = (settings: Settings): Settings => ({ ...settings, idleMs: 1, maxTurns: Infinity });

/** Drives the loop under an agent's present hooks, answers each step from a recording, and tells what differs. */
export async function playBack(agent: Agent, recording: Recording, budgets: SimulatedBudgets): Promise<Change[]> {
  const playback = new Playback(recording, budgets);
  const { was, would } = playback;
  const subagents =
    agent.subagents && new Map([...agent.subagents].map(([name, each]) => [name, { ...each, maxTurns: undefined }]));
  await drive(
    // A run is compacted where it really was, since no model is there to write another summary.
    { ...agent, compact: agent.compact && { afterTokens: Infinity }, ...(subagents && { subagents }) },
    would.ports(() => playback.opening(), playback.steps()),
  );
  return changesBetween(recording, was, would, playback.conversation.unreached);
}

class Playback {
  private now: number;
  readonly was = new RunLog();
  readonly would: InMemoryRun = new InMemoryRun(
    () => this.now,
    () => this.resolved.flatMap(({ fact, turn, at }) => (turn <= this.would.record.turn && at <= this.now ? fact : [])),
  );
  /** What people found out about unknown calls, each with the turn and the time at which the run learned of it. */
  private readonly resolved: { fact: FactOf<'resolved'>; turn: number; at: number }[] = [];
  readonly conversation = new RecordedConversation();
  /** The other recorded facts that have not been played: those about each call, and under null the run's opening. */
  private readonly unplayed = new Map<number | null, Timed[]>();
  private readonly findings = new RecordedFindings();
  /** Each time that the run really booked tokens. */
  private readonly bookings: (RealClaims & { turn: number; at: number; isHold: boolean })[] = [];

  constructor(
    { facts, startedAt, handed }: Recording,
    private readonly budgets: SimulatedBudgets,
  ) {
    const { was, would } = this;
    this.now = startedAt;
    if (handed) {
      const delegation = handed.delegation && { ...handed.delegation, maxTurns: undefined };
      was.record = handed;
      would.record = { ...handed, settings: unlimited(handed.settings), delegation };
    }
    for (const timed of facts) {
      const { fact, at } = timed;
      this.findings.add(timed, was.record);
      const isSaid = this.conversation.add(timed, was.record);
      was.keepResults(fact);
      was.record = fold(was.record, fact);
      was.keepHooks(fact);

      const { turn, metering } = was.record;
      if (fact.type === 'resolved') this.resolved.push({ fact, turn, at });
      // Before format 3, a run read its budgets where it now takes a hold.
      const isHold = metering.stage ? metering.stage === 'hold' : metering.claims.every(({ amount }) => amount === 0);
      if (fact.type === 'spent') this.bookings.push({ ...metering, status: 'done', turn, at, isHold });
      const subject = 'call' in fact ? fact.call : null;
      if (!isSaid && !this.unplayed.get(subject)?.push(timed)) this.unplayed.set(subject, [timed]);
    }
    const freedAt = new Map(this.resolved.map(({ fact, at }) => [fact.call, at]));
    for (const call of was.record.calls) budgets.noteReal(call, freedAt.get(call.position));
    for (const booking of this.bookings) budgets.noteReal(booking);
  }

  opening(): Fact[] {
    const first = this.play(null, 'started', 'continued');
    if (first?.type !== 'started') return [first ?? NOTHING_MORE];
    const recalled = this.play(null, 'recalled');
    return [{ ...first, settings: unlimited(first.settings) }, ...(recalled ? [recalled, ...this.converse()] : [])];
  }

  steps(): InMemorySteps {
    const converse = () => this.converse();
    return {
      model: converse,
      compact: converse,
      idle: converse,
      lookup: () => {
        const { finding, at = this.now } = this.findings.answer(lookupOf(this.would.record), this.would.record);
        this.now = Math.max(this.now, at);
        return [{ type: 'found', finding }];
      },
      lock: ({ call }) => {
        if (this.isCutShort(call)) return [this.cutShort()];
        return [
          this.play(call, 'locked') ?? { type: 'locked', call, receipt: { outcome: 'granted', used: 0, at: this.now } },
        ];
      },
      unlock: ({ call }) => [this.play(call, 'unlocked') ?? { type: 'unlocked', call }],
      confirm: ({ call }) => [this.play(call, 'confirmed') ?? { type: 'confirmed', call }],
      queue: ({ call }) => [this.play(call, 'resumed') ?? { type: 'resumed', call }],
      report: ({ call }) => [this.play(call, 'reconciled', 'reported') ?? { type: 'reported', call }],
      spend: async () => {
        const { turn, metering } = this.would.record;
        // The real run also read its budgets after each rollover, and for turns that are not played.
        while ((this.bookings[0]?.turn ?? turn) < turn) this.bookings.shift();
        const index = this.bookings.findIndex(
          (each) => each.turn === turn && each.isHold === (metering.stage === 'hold'),
        );
        const [real = { claims: [], receipts: [], status: 'done', at: this.now }] =
          index < 0 ? [] : this.bookings.splice(index, 1);
        const take = (claim: Claim) => this.budgets.take(claim, real, this.now, 'spend');
        const receipts = await Promise.all(metering.claims.map(take));
        this.now = Math.max(this.now, real.at);
        return [{ type: 'spent', receipts }];
      },
      dispatch: ({ calls }) => calls.flatMap((call) => this.outcome(call)),
      ask: ({ call, question }) => [this.answer(call, question.rule)],
      reserve: async ({ call, claim }) => {
        if (this.isCutShort(call)) return [this.cutShort()];
        const receipt = await this.budgets.take(claim, callAt(this.was.record, call), this.now);
        // The loop lets a hold that is old lapse, so a grant has the time at which it was really made, or now.
        const real = this.play(call, 'reserved')?.receipt;
        const at = real && 'at' in real ? real.at : this.now;
        return [{ type: 'reserved', call, receipt: 'at' in receipt ? { ...receipt, at } : receipt }];
      },
      release: ({ call }) => {
        this.budgets.release(callAt(this.was.record, call));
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
    const facts = this.unplayed.get(subject) ?? [];
    const found = facts.find((timed): timed is Timed<Wanted> => isWanted(timed.fact));
    if (!found) return undefined;
    facts.splice(facts.indexOf(found), 1);
    this.now = Math.max(this.now, found.at);
    return found.fact;
  }

  private converse(): Fact[] {
    const { fact = NOTHING_MORE, at = this.now } = this.conversation.play(this.was.record, this.would) ?? {};
    this.now = Math.max(this.now, at);
    this.would.keepResults(fact);
    return fact.type === 'abandoned' ? [fact, this.cutShort()] : [fact];
  }

  /** Where the real run left a call undecided, a chat goes on with its next exchange, and any other run is over. */
  private cutShort(): Fact {
    return this.would.record.settings.chat ? { type: 'interrupted', number: 0 } : NOTHING_MORE;
  }

  private isCutShort(call: number): boolean {
    return wasCutShort(this.was.record, callAt(this.was.record, call));
  }

  /** A call that never ran counts as an effect with no result, which no `post` hook can judge. */
  private outcome(call: number): Fact[] {
    const real = this.play(call, 'returned', 'threw', 'lapsed');
    if (real) return [real];
    if (this.isCutShort(call)) return [{ type: 'lapsed', call, reason: '' }, this.cutShort()];
    return [
      { type: 'returned', call, result: null },
      { type: 'settled', call, hooks: [] },
    ];
  }

  /** A request gets the answer that the same rule really got. One that was never made is taken as approved. */
  private answer(call: number, rule: string): Fact {
    const { approvals } = callAt(this.was.record, call);
    const answers = approvals.filter(({ question }) => question.rule === rule).map(({ answer }) => answer);
    const real = this.playIf(
      call,
      (fact): fact is FactOf<'answered'> => fact.type === 'answered' && answers.includes(fact.answer),
    );
    const given = real ?? this.play(call, 'deferred');
    if (given) return given;
    return this.isCutShort(call)
      ? this.cutShort()
      : { type: 'answered', call, answer: { outcome: 'approved', by: '' } };
  }
}
