// Each step of the loop as the workflow carries it out, with functions in the place of activities and timers.

import { toResult } from '../activities/tool-result.js';
import type { ToolContext } from '../activities/toolset.js';
import { isToolError } from '../activities/toolset.js';
import { messageOf } from '../basics/errors.js';
import type { Json } from '../basics/json.js';
import { asStored } from '../basics/json.js';
import type { Granting, HoldRequest } from '../budgets/ledger.js';
import { expired } from '../core/calls/approval.js';
import type { CallIn, CallRecord } from '../core/calls/call.js';
import { expectIn, mayHaveActed } from '../core/calls/call.js';
import { deferredCall } from '../core/calls/later.js';
import { threw } from '../core/calls/tool-failure.js';
import { abandoned } from '../core/estimate.js';
import * as notices from '../core/notices.js';
import type { Action } from '../core/ports.js';
import { findingIn } from '../core/question.js';
import type { RunRecord } from '../core/record/record.js';
import { callAt, lookupOf } from '../core/record/record.js';
import { closing } from '../core/scopes/scope.js';
import { compacted, notCompacted, summaryPrompt } from '../core/transcript/compaction.js';
import { noReply, requestOfTurn } from '../core/turn.js';
import type { Fact, Receipt, Step } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { Lookup, ModelQuestion } from '../format/lookups.js';
import { found, notFound } from '../format/lookups.js';
import type { Completion } from '../format/messages.js';
import type { LockOwner } from '../format/protocol.js';
import type { Effect } from '../format/terms.js';
import { callKey, unknownId } from '../history/keys.js';
import type { ModelRequest } from '../models/model.js';
import { isModelFailure, questionRequest } from '../models/model.js';
import { askLedger, ownerOf, type SharedBudgets } from './simulated-ledgers.js';

/** What stands in for everything outside a run. */
export interface Surroundings {
  now(): number;
  budgets: SharedBudgets;
  model(request: Omit<ModelRequest, 'signal'>): Promise<Completion>;
  /** One attempt at a call or a look-up. */
  tool(name: string, args: Json, context: Omit<ToolContext, 'signal'>): unknown;
  /**
   * Given if time may pass between a step's decision and its work, as on a server. Tools are then retried and paused,
   * a late write lapses, and a hold counts from the time at which its call has acted.
   */
  server?: { isPaused(tool: string): boolean };
}

/** What the steps see of their run. */
interface RunInProcess {
  readonly id: string;
  readonly world: Surroundings;
  readonly record: RunRecord;
  readonly cancelled: boolean;
  readonly halted: boolean;
  readonly inbox: Fact[];
  answer: Fact | undefined;
}

export class SimulatedSteps {
  /** Of the present `dispatch` step: the attempts made so far, and the outcomes that are known. */
  private dispatching = { attempts: 0, outcomes: new Map<number, Fact>() };
  private reads = 0;

  constructor(private readonly run: RunInProcess) {}

  /** When a step that was decided at `since` can be done. 0 is at once. */
  wakesAt(step: Step<Action>, since: number): number {
    const { record, world, halted, answer, inbox } = this.run;
    if (halted) return 0;
    if (step.step === 'ask') return answer || this.yieldsToMessage ? 0 : step.question.deadline;
    if (step.step === 'idle')
      return answer || inbox.length > 0 ? 0 : (deferredCall(record)?.question.deadline ?? since + step.ms);
    if (step.step === 'awaitResume') return this.isPaused(callAt(record, step.call)) ? Infinity : 0;
    const owner = step.step === 'lock' && ownerOf(world.budgets, step.claim);
    return owner && !owner.unknown ? since + step.claim.waitMs : 0;
  }

  /** Undefined if a tool is to be tried again. */
  async perform(step: Step<Action>, since: number): Promise<Fact[] | undefined> {
    const { record, halted } = this.run;
    switch (step.step) {
      case 'model':
      case 'compact':
        return [halted ? abandoned(record, step, 0) : await this.askModel(step)];
      case 'lookup':
        return this.lookUp(lookupOf(record));
      case 'dispatch':
        return this.dispatch(step, since);
      case 'ask':
        return this.ask(expectIn(callAt(record, step.call), 'waiting'));
      case 'idle':
        return this.idle();
      case 'awaitResume':
        return [{ type: 'resumed', call: step.call }];
      case 'lock':
        return [{ type: 'locked', call: step.call, receipt: this.lock(step) }];
      case 'reserve': {
        const call = callAt(record, step.call);
        const receipt = this.ledger({
          action: 'take',
          id: this.holdOf(call),
          claim: step.claim,
          renew: mayHaveActed(call),
        });
        return [{ type: 'reserved', call: step.call, receipt }];
      }
      case 'release':
      case 'confirm':
        for (const claim of step.claims)
          this.ledger({ action: step.step, id: this.holdOf(callAt(record, step.call)), claim });
        return [{ type: step.step === 'release' ? 'released' : 'confirmed', call: step.call }];
      case 'unlock':
        for (const claim of step.claims)
          this.ledger({ action: 'release', id: this.turnOf(callAt(record, step.call)), claim });
        return [{ type: 'unlocked', call: step.call }];
      case 'report': {
        const call = expectIn(callAt(record, step.call), 'lost');
        const owner = { ...this.ownerFor(call), unknown: unknownId(this.run.id, this.keyOf(call.position, call.args)) };
        for (const claim of call.locks.claims) this.ledger({ action: 'keep', id: this.turnOf(call), claim, owner });
        return [{ type: 'reported', call: step.call }];
      }
      case 'spend': {
        const { number, claims, stage, replaces } = record.metering;
        const idOf = (booking: number) => `${this.run.id} tokens ${booking}`;
        const booking = { action: stage === 'hold' ? 'take' : 'spend', id: idOf(number) } as const;
        const receipts = claims.map((claim) =>
          this.ledger({ ...booking, claim, replaces: replaces ? idOf(replaces) : undefined }),
        );
        return [{ type: 'spent', receipts }];
      }
      case 'rollover':
      case 'yield':
        return [];
    }
  }

  /** Frees the locks of an unknown write that has been resolved, and its holds unless it `happened`. */
  free(call: CallIn<'reported' | 'unknown'>, happened: boolean): void {
    for (const claim of call.locks.claims) this.ledger({ action: 'release', id: this.turnOf(call), claim });
    for (const claim of happened ? [] : call.holds.claims)
      this.ledger({ action: 'release', id: this.holdOf(call), claim });
  }

  private get yieldsToMessage(): boolean {
    return !this.run.record.task && this.run.inbox.length > 0;
  }

  private takeAnswer(): Fact[] | undefined {
    const { answer } = this.run;
    this.run.answer = undefined;
    return answer && [answer];
  }

  private ask(call: CallIn<'waiting'>): Fact[] {
    const deferred: Fact = { type: 'deferred', call: call.position, answer: notices.waiting(call.tool) };
    return this.takeAnswer() ?? (this.run.halted ? [] : [this.yieldsToMessage ? deferred : expired(call)]);
  }

  private idle(): Fact[] {
    const { record, inbox, cancelled } = this.run;
    const deferred = deferredCall(record);
    const answered = this.takeAnswer();
    if (answered || cancelled) return answered ?? [];
    return [inbox.shift() ?? (deferred ? expired(deferred) : closing('run', { ended: 'no_tool_calls' }))];
  }

  private question(question: ModelQuestion): Promise<Completion> {
    return this.run.world.model(questionRequest({ ...question, turn: this.run.record.turn }));
  }

  private askModel(step: Step<'model' | 'compact'>): Promise<Fact> {
    const { record, world } = this.run;
    if (step.step === 'compact') {
      return this.question({ kind: 'model', prompt: summaryPrompt(record, step.keep) }).then(
        (completion) => compacted(record, step, completion),
        (error) => notCompacted(step, messageOf(error)),
      );
    }
    const { model: name, ...request } = requestOfTurn(record);
    return world.model({ turn: record.turn + 1, name, transcript: async () => request }).then(
      (completion) => ({ type: 'replied', ms: 0, ...completion }),
      (error) => noReply(record, step, messageOf(error), isModelFailure(error) && !!error.advice.tooLong),
    );
  }

  private async lookUp({ request, shadowed }: Lookup): Promise<Fact[]> {
    const { record, halted } = this.run;
    if (halted) return request.kind === 'model' && !shadowed ? [abandoned(record, { step: 'lookup' }, 0)] : [];
    try {
      if (request.kind === 'model') return [findingIn(await this.question(request), request)];
      return [found(await this.runTool(-++this.reads, request.tool, request.filled ?? request.args, 'read'))];
    } catch (error) {
      return [notFound(messageOf(error))];
    }
  }

  private keyOf(call: number, args: Json): string {
    return callKey({ firstRunId: this.run.id, call, args });
  }

  private async runTool(position: number, tool: string, args: Json, effect: Effect): Promise<Json> {
    const { id, record, world } = this.run;
    const context = asStored(record.settings.context) ?? undefined;
    return toResult(
      await world.tool(tool, asStored(args), {
        workflowId: id,
        idempotencyKey: this.keyOf(position, args),
        effect,
        context,
      }),
    );
  }

  private isPaused({ tool, plan }: CallRecord): boolean {
    return !!plan && plan.effect !== 'read' && !!this.run.world.server?.isPaused(tool);
  }

  private async dispatch(
    { calls, beginWithinMs = Infinity }: Step<'dispatch'>,
    since: number,
  ): Promise<Fact[] | undefined> {
    const { record, world } = this.run;
    const { outcomes } = this.dispatching;
    const attempt = ++this.dispatching.attempts;
    const isLate = !!world.server && world.now() - since > beginWithinMs;
    const tries = calls
      .filter((call) => !outcomes.has(call))
      .map(async (call) => {
        const outcome = await this.attempt(expectIn(callAt(record, call), 'running'), attempt, isLate);
        if (outcome) outcomes.set(call, outcome);
      });
    await Promise.all(tries);
    if (outcomes.size < calls.length) return undefined;
    this.dispatching = { attempts: 0, outcomes: new Map() };
    return calls.flatMap((call) => outcomes.get(call) ?? []);
  }

  private async attempt(running: CallIn<'running'>, attempt: number, isLate: boolean): Promise<Fact | undefined> {
    const { position: call, tool, args, plan } = running;
    const { halted, world } = this.run;
    // Temporal does not say whether an earlier attempt at a cancelled activity ran.
    const neverBegan = halted ? plan.attempts === 1 && plan.effect !== 'read' : attempt === 1;
    if (halted || isLate) {
      const reason = halted ? 'it was withdrawn' : 'no worker began it in time';
      return neverBegan ? { type: 'lapsed', call, reason } : threw(call, plan.effect, 'crashed', reason);
    }
    if (this.isPaused(running))
      return { type: 'lapsed', call, reason: 'it is paused', paused: true, ...(attempt > 1 && { tried: true }) };
    try {
      return { type: 'returned', call, result: await this.runTool(call, tool, args, plan.effect) };
    } catch (error) {
      if (world.server && attempt < plan.attempts && !isToolError(error)) return undefined;
      const nothingHappened = isToolError(error) && (attempt === 1 || plan.effect === 'read');
      return threw(call, plan.effect, nothingHappened ? 'refused' : 'crashed', cut(messageOf(error)));
    }
  }

  private holdOf({ position, clearings }: CallRecord): string {
    return `${this.run.id} ${position} ${clearings}`;
  }

  private turnOf({ position, lockings }: CallRecord): string {
    return `${this.run.id} ${position} ${lockings}`;
  }

  private ownerFor({ position, lockings }: CallRecord): LockOwner {
    return { run: this.run.id, firstRunId: this.run.id, call: position, clearing: lockings };
  }

  private lock({ call: position, claim }: Step<'lock'>): Receipt {
    if (this.run.halted) return { outcome: 'unanswered', error: 'the wait was cut short' };
    const call = callAt(this.run.record, position);
    const { blocker, ...receipt } = this.ledger({
      action: 'take',
      id: this.turnOf(call),
      claim,
      owner: this.ownerFor(call),
    });
    return { ...receipt, ...(blocker?.owner?.unknown && { unknown: blocker.owner.unknown }) };
  }

  private ledger(request: HoldRequest): Granting {
    const { budgets, server, now } = this.run.world;
    // With no server a call acts at once, so its window begins at its grant.
    const [at, claim] = [now(), server ? request.claim : { ...request.claim, actsWithinMs: 0 }];
    return askLedger(budgets, { ...request, claim }, at) ?? { outcome: 'granted', used: 0, at };
  }
}
