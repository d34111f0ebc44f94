// Each step of the loop as the workflow carries it out, with functions in the place of activities and timers.

import { messageOf } from '../basics/errors.js';
import { deferral, lateArrival, newsWhileIdle, nextExpiry, takeArrival } from '../core/calls/arrivals.js';
import { abandoned } from '../core/estimate.js';
import type { Action } from '../core/ports.js';
import { findingIn, withAnswerRead } from '../core/question.js';
import { callAt, lookupOf } from '../core/record/record.js';
import { closing } from '../core/scopes/scope.js';
import type { Fact, Step } from '../format/facts.js';
import type { Lookup, ModelQuestion } from '../format/lookups.js';
import { found, notFound } from '../format/lookups.js';
import type { Completion } from '../format/messages.js';
import { questionRequest } from '../models/model.js';
import { lockOwnerIn } from './shared-budgets.js';
import { SimulatedLedgers } from './simulated-ledgers.js';
import { askModel } from './simulated-model.js';
import { SimulatedTools } from './simulated-tools.js';
import type { RunInProcess } from './surroundings.js';

export class SimulatedSteps {
  private reads = 0;

  private readonly tools: SimulatedTools;
  readonly ledgers: SimulatedLedgers;

  constructor(private readonly run: RunInProcess) {
    this.tools = new SimulatedTools(run);
    this.ledgers = new SimulatedLedgers(run);
  }

  /** When a step that was decided at `since` can be done. 0 is at once. */
  wakesAt(step: Step<Action>, since: number): number {
    const { record, halted, arrivals, inbox } = this.run;
    if (halted) return 0;
    if (step.step === 'ask' || step.step === 'awaitOutcome')
      return takeArrival(record, arrivals) || this.isNeeded ? 0 : (nextExpiry(record)?.at ?? 0);
    if (step.step === 'idle') return this.news || inbox.length > 0 ? 0 : (nextExpiry(record)?.at ?? since + step.ms);
    if (step.step === 'awaitResume') return this.tools.isPaused(callAt(record, step.call)) ? Infinity : 0;
    const owner = step.step === 'lock' && lockOwnerIn(this.run.world.budgets, step.claim);
    return owner && !owner.unknown ? since + step.claim.waitMs : 0;
  }

  /** Undefined if a tool is to be tried again. */
  async perform(step: Step<Action>, since: number): Promise<Fact[] | undefined> {
    const { record, halted } = this.run;
    switch (step.step) {
      case 'model':
      case 'diagnose':
      case 'compact':
        return halted ? [abandoned(record, step, 0)] : askModel(this.run, step);
      case 'lookup':
        return this.lookUp(lookupOf(record));
      case 'dispatch':
        return this.tools.dispatch(step, since);
      case 'ask':
      case 'awaitOutcome':
        return this.ask();
      case 'idle':
        return this.idle();
      case 'awaitResume':
        return [{ type: 'resumed', call: step.call }];
      case 'lock':
      case 'reserve':
      case 'release':
      case 'confirm':
      case 'unlock':
      case 'report':
      case 'spend':
        return this.ledgers.perform(step);
      case 'rollover':
      case 'yield':
        return [];
    }
  }

  private get news(): Fact[] | undefined {
    return newsWhileIdle(this.run.record, this.run.arrivals);
  }

  /** Whether the requests in hand must step aside. */
  private get isNeeded(): boolean {
    return this.run.inbox.length > 0 || !!lateArrival(this.run.record, this.run.arrivals);
  }

  /** Lets the first wait run out. */
  private expire(): void {
    const expiry = nextExpiry(this.run.record);
    if (expiry) this.run.arrivals = [...this.run.arrivals, expiry.arrival];
  }

  private ask(): Fact[] {
    const { record, halted } = this.run;
    const canGoOn = () => halted || takeArrival(record, this.run.arrivals);
    if (!canGoOn() && !this.isNeeded) this.expire();
    return canGoOn() ? [] : deferral(record);
  }

  private idle(): Fact[] {
    const { inbox, cancelled } = this.run;
    if (!this.news && !cancelled && inbox.length === 0) this.expire();
    if (this.news || cancelled) return this.news ?? [];
    return [inbox.shift() ?? closing('run', { ended: 'no_tool_calls' })];
  }

  private question(question: ModelQuestion): Promise<Completion> {
    return this.run.world.model(questionRequest({ ...question, turn: this.run.record.turn }));
  }

  private async lookUp({ request, shadowed }: Lookup): Promise<Fact[]> {
    const { record, halted } = this.run;
    if (halted) return request.kind === 'model' && !shadowed ? [abandoned(record, { step: 'lookup' }, 0)] : [];
    try {
      if (request.kind === 'model') return [findingIn(withAnswerRead(await this.question(request), request), request)];
      return [
        found((await this.tools.runTool(-++this.reads, request.tool, request.filled ?? request.args, 'read')).result),
      ];
    } catch (error) {
      return [notFound(messageOf(error))];
    }
  }
}
