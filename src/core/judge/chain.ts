import type { Agent } from '../../api/define-agent.js';
import type { Hook, Run } from '../../api/hook.js';
import { type HookOutcome, recordOf, runHook } from '../../api/run-hook.js';
import type { Json } from '../../basics/json.js';
import type { Fact, HookRecord } from '../../format/facts.js';
import type { HookPoint, OnVeto } from '../../format/terms.js';
import * as notices from '../notices.js';
import type { RunRecord } from '../record/record.js';
import { closing, exchangeScope } from '../scopes/scope.js';
import { Lookups } from './lookups.js';
import { maskOf } from './mask.js';
import { runView } from './run-view.js';

/** What every decision is made from. */
export interface JudgeInput {
  agent: Agent;
  record: RunRecord;
  now: number;
  /** Passes over a hook that wants a new look-up, where the run would wait for it. */
  withoutNewLookups?: true;
}

/** The outcome that ended a chain. */
type Block = Extract<HookOutcome, { verdict: 'veto' | 'unchecked' | 'fault' }> & { by: string };

/** One pass of hooks over a message, a reply, a call or its result. It keeps what each said, and how the pass ended. */
export class Chain {
  readonly records: HookRecord[] = [];
  block: Block | undefined;
  /** A judgement that waited for look-ups keeps its first clock, or a look-up made from it would never repeat. */
  readonly now: number;
  private readonly lookups: Lookups;
  /** Making a view costs more than most hooks do, so the hooks of a chain share one. */
  private view: Run | undefined;

  /** `call` is the position of the call that is judged, if it is one. */
  constructor(
    private readonly input: JudgeInput,
    private readonly when: HookPoint,
    call: number | null = null,
  ) {
    this.lookups = new Lookups(input, when, call);
    this.now = this.lookups.clock ?? input.now;
  }

  get hooks(): Hook[] {
    return this.input.agent.hooks.filter((hook) => hook[this.when]);
  }

  /** No further hook runs once one has blocked, or waits for a look-up. */
  get stopped(): boolean {
    return this.block !== undefined || this.lookups.wanted !== undefined;
  }

  /** How many different look-ups have been answered in this pass. */
  get findingsRead(): number {
    return this.lookups.given.size;
  }

  /** Runs a hook's function. Its outcome counts only once it is given to `add`. */
  run(hook: Hook, judge: (run: Run) => unknown, now = this.now): HookOutcome {
    const { agent, record } = this.input;
    const view = this.view?.now === now ? this.view : runView(agent, record, now, this.lookups.fetchers());
    this.view = view;
    this.lookups.asker = hook.name;
    return runHook(this.when, () => judge(view));
  }

  add(by: string, outcome: HookOutcome): void {
    this.records.push(recordOf(this.when, by, outcome));
    const { verdict } = outcome;
    if (verdict === 'veto' || verdict === 'unchecked' || verdict === 'fault') this.block = { by, ...outcome };
  }

  /** The look-up to make before judging starts again. While there is one, nothing else in this chain counts. */
  wanted(pin: { pinned?: Json } = {}): Fact[] | undefined {
    const lookup = this.lookups.wanted;
    return lookup && [{ type: 'wanted', lookup, at: this.now, ...pin }];
  }

  /** The reason as the model may read it. The text of an exception or a failed look-up is for the trace alone. */
  get reason(): string {
    if (this.block?.verdict !== 'veto') return notices.UNCHECKED;
    // A reason may quote a look-up, which no `post` hook has seen.
    const masked = maskOf(this.input.agent, this.block.reason);
    return masked === undefined ? this.block.reason : typeof masked === 'string' ? masked : notices.UNCHECKED;
  }

  /** The ending that the block means, if any. `forced` wins over every setting, and `retryAt` is a token budget's. */
  consequence(forced?: OnVeto, retryAt?: number): Fact[] {
    const { block, input } = this;
    if (!block) return [];
    if (block.verdict === 'fault') {
      const reason = `The ${this.when} hook "${block.by}" ${block.reason}`;
      return [closing('run', { ended: 'failed', error: 'HookError', reason })];
    }
    const own = block.verdict === 'veto' ? block.onVeto : undefined;
    const onVeto = forced ?? own ?? input.record.settings.onVeto ?? input.agent.onVeto;
    if (onVeto !== 'stop') return [];
    const ending = { ended: 'vetoed', reason: this.reason } as const;
    const isTokenBudget =
      this.when === 'reply' && input.agent.hooks.some(({ name, meter }) => meter && name === block.by);
    if (!isTokenBudget) return [closing('run', ending)];
    // A spent budget says nothing against the conversation, and may have room later.
    const retry = { at: retryAt, ...(input.record.unscreened.length > 0 && ({ unheard: true } as const)) };
    return [closing(exchangeScope(input.record), { ...ending, retry })];
  }
}
