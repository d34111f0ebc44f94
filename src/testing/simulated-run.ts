// One run of the real loop in this process. It stops before each step until it is told to advance, so its caller
// chooses how runs interleave, and what people do in between.

import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import type { Approval, Denial } from '../core/calls/approval.js';
import { approved, checkAnswer, denied } from '../core/calls/approval.js';
import { openRequests, stillWanted } from '../core/calls/arrivals.js';
import type { CallIn } from '../core/calls/call.js';
import { expectIn, isIn } from '../core/calls/call.js';
import { isDeferred } from '../core/calls/later.js';
import { called, stateOfCall } from '../core/gate.js';
import { GateCalls } from '../core/gate-calls.js';
import type { RunInput, UserMessage } from '../core/input.js';
import { checkMessage, opening, said, saidAgain } from '../core/input.js';
import { drive } from '../core/loop.js';
import type { Action, Ports } from '../core/ports.js';
import { pack } from '../core/record/pack.js';
import type { RunRecord } from '../core/record/record.js';
import { BLANK, callAt } from '../core/record/record.js';
import { unpack } from '../core/record/unpack.js';
import { isInterrupted } from '../core/scopes/stopping.js';
import type { Arrival, Ending, Fact, FactOf, LateOutcome, Step } from '../format/facts.js';
import { isActivityResult } from '../format/facts.js';
import type { Handover } from '../format/handover.js';
import type { Resolution } from '../format/operations.js';
import type { GateRequest, GateState } from '../format/protocol.js';
import { FORMAT } from '../format/versions.js';
import type { Timeline } from '../history/timeline.js';
import { SimulatedSteps } from './simulated-steps.js';
import type { Surroundings } from './surroundings.js';

/** A server stores about this many events for a step. */
const EVENTS_A_STEP = 7;

export type SimulatedInput = RunInput | (Omit<RunInput, 'prompt'> & { gate: true });

export class SimulatedRun {
  record = BLANK;
  /** What a reader would find in its history. */
  readonly timeline: Timeline;
  /** The record at the end of each exchange, by its number. */
  readonly exchanges = new Map<number, RunRecord>();
  ending: Ending | undefined;
  /** What has reached the run from outside, and is not in its record yet. */
  inbox: Fact[] = [];
  arrivals: readonly Arrival[] = [];
  cancelled = false;
  private gate = new GateCalls();
  private interrupts = 0;
  private resolutions: FactOf<'resolved'>[] = [];

  private stop: { step: Step<Action>; since: number; resume(facts: Fact[]): void } | undefined;
  private stopped = { resolve: () => {}, reject: (_error: unknown) => {} };
  private readonly steps: SimulatedSteps;

  /** A deploy is a change to `agent` in place. */
  constructor(
    readonly agent: Agent,
    readonly id: string,
    readonly world: Surroundings,
  ) {
    this.timeline = [
      { kind: 'began', at: 0, id, runId: id, firstRunId: id, agent: agent.name, marked: true, execution: 1 },
    ];
    this.steps = new SimulatedSteps(this);
  }

  /** Plays up to the first step. */
  start(input: SimulatedInput): Promise<void> {
    return this.untilStopped(() =>
      this.execute((now) => {
        this.timeline[0].at = now;
        return opening(this.agent, input, now);
      }),
    );
  }

  /** The step that the run stands before. Undefined once it has ended. */
  get step(): Step<Action> | undefined {
    return this.stop?.step;
  }

  /** When the present step's wait runs out: 0 if it need not wait, and infinity if it never does. */
  get wakesAt(): number {
    return this.stop ? this.steps.wakesAt(this.stop.step, this.stop.since) : Infinity;
  }

  /** Whether a cancel or an interrupt has come that cuts the present step short. */
  get halted(): boolean {
    return this.cancelled || isInterrupted(this.record, this.interrupts);
  }

  /** Does the present step, and plays up to the next. A wait that nothing has ended runs out. */
  async advance(): Promise<void> {
    const { stop } = this;
    if (!stop) return;
    if (stop.step.step === 'rollover' && !this.halted) return this.untilStopped(() => this.rollOver());
    const facts = await this.steps.perform(stop.step, stop.since);
    // A tool that is to be tried again stays where it is.
    if (!facts) stop.since = this.world.now();
    else await this.untilStopped(() => stop.resume(facts));
  }

  say(message: string | UserMessage): void {
    this.inbox.push(said(checkMessage(message)));
  }

  /** Sends a call to a gated run, and gives how it stands. */
  call(request: GateRequest): GateState {
    const { position, isNew } = this.gate.admit(request);
    if (isNew) this.inbox.push(called(request));
    const state = stateOfCall(this.id, this.record, this.arrivals, position);
    if (state.status === 'waiting') this.gate.owe(position);
    else if (state.status !== 'pending') this.gate.told(position);
    return state;
  }

  /** Sends the latest message again. False unless a real run would try it again. */
  sayAgain(message: string | UserMessage): boolean {
    const { record, inbox } = this;
    const again = inbox.length === 0 && saidAgain(record, record.exchange.number, said(checkMessage(message)));
    if (again) inbox.push(again);
    return !!again;
  }

  /** Does nothing unless an exchange is under way, or about to be. */
  interrupt(): void {
    if (this.step?.step !== 'idle' || this.inbox.length > 0) this.interrupts++;
  }

  /** The calls that a person can answer now. */
  get requests(): CallIn<'waiting'>[] {
    const { record, arrivals } = this;
    if (this.cancelled || record.run.outcome) return [];
    return openRequests(record, arrivals).filter(({ position }) => !this.halted || isDeferred(record, position));
  }

  /** Answers a request, by default the oldest. Throws a `UsageError` where a real run would refuse the answer. */
  decide(given: { approve: Approval } | { deny: Denial }, call = this.requests[0]): void {
    if (!call) throw new UsageError('No call is waiting for approval.');
    const { agent, record, inbox, world } = this;
    const [toAnswer, answer] = 'deny' in given ? [denied, given.deny] : [approved, given.approve];
    const fact = toAnswer(call, answer, world.now());
    const state = { agent, record, messages: record.exchange.number + inbox.length };
    checkAnswer(state, call, fact, 'approve' in given ? given.approve.seen : undefined);
    this.arrive(fact);
  }

  /** What `complete` does for the write at this position. */
  complete(call: number, outcome: LateOutcome): void {
    const write = callAt(this.record, call);
    const isFor = (each: { call: number }) => each.call === call;
    if (this.resolutions.some(isFor) || this.arrivals.some((each) => each.type === 'completed' && isFor(each))) return;
    this.arrive({ type: 'completed', call, outcome });
    if (isIn(write, 'reported', 'unknown')) this.steps.ledgers.free(write, 'result' in outcome);
  }

  /** What `resolve` does for the unknown write at this position. */
  resolve(call: number, { happened, by }: Omit<Resolution, 'at'>): void {
    this.steps.ledgers.free(expectIn(callAt(this.record, call), 'reported', 'unknown'), happened);
    this.resolutions.push({ type: 'resolved', call, by, ...(happened && { happened }) });
  }

  private arrive(arrival: Arrival): void {
    this.arrivals = [...stillWanted(this.record, this.arrivals), arrival];
  }

  private untilStopped(go: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.stopped = { resolve, reject };
      this.stop = undefined;
      go();
    });
  }

  /** Goes on from nothing but the stored form of the record. The loop that asked for this is never resumed. */
  private rollOver(): void {
    const [began, at] = [this.timeline[0], this.world.now()];
    const inbox = { waiting: this.inbox, ids: [], results: [] };
    const stored = {
      format: FORMAT,
      record: pack(this.record),
      inbox,
      arrivals: stillWanted(this.record, this.arrivals),
      resolutions: this.resolutions,
      gate: this.gate.handOver(),
      reads: 0,
    };
    const handover: Handover = JSON.parse(JSON.stringify(stored));
    const execution = this.record.execution.number + 1;
    this.timeline.push({ kind: 'rolled', at, next: this.id }, { ...began, at, execution, previous: this.id, handover });
    this.record = unpack(handover.record);
    this.gate = new GateCalls(handover.gate);
    [this.inbox, this.arrivals, this.resolutions] = [
      [...handover.inbox.waiting],
      handover.arrivals ?? [],
      [...handover.resolutions],
    ];
    this.execute(() => [{ type: 'continued' }]);
  }

  private execute(first: Ports['opening']): void {
    const { timeline, world } = this;
    let [events, at] = [0, 0];
    const ports: Ports = {
      run: this,
      opening: first,
      situation: () => ({
        now: world.now(),
        cancelled: this.cancelled,
        interrupts: () => this.interrupts,
        arrivals: this.arrivals,
        // A run that never rolls over has no history to fill.
        history: { bytes: 0, events: this.record.settings.rollover === false ? 0 : events },
        resolutions: this.resolutions,
        handover: world.server?.handover ?? (() => 'fits'),
        taskBytes: null,
      }),
      journal(decide) {
        const entry = decide();
        [events, at] = [events + EVENTS_A_STEP, entry.at];
        timeline.push({ kind: 'entry', at, entry, build: null });
        return entry;
      },
      perform: (step) =>
        new Promise((resume) => {
          // An exchange that goes on after a late approval keeps the result that it first had.
          const { number } = this.record.exchange;
          if (step.step === 'idle' && !this.exchanges.has(number)) this.exchanges.set(number, this.record);
          this.stop = { step, since: at, resume };
          this.stopped.resolve();
        }),
      witness(fact) {
        if (isActivityResult(fact)) timeline.push({ kind: 'result', at, fact, attempt: 1, lastFailure: null });
      },
    };
    drive(this.agent, ports).then(
      (ending) => {
        const status = ending.ended === 'failed' || ending.ended === 'cancelled' ? ending.ended : 'completed';
        timeline.push({ kind: 'closed', at, status, reason: null });
        this.ending = ending;
        this.stopped.resolve();
      },
      (error: unknown) => this.stopped.reject(error),
    );
  }
}
