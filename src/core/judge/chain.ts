import type { Agent } from '../../api/define-agent.js';
import type { Hook, HookPoint } from '../../api/hook.js';
import { consult, type Fault, type Opinion, recordOf } from '../../api/run-hook.js';
import type { Veto } from '../../api/verdicts.js';
import { closing, type Fact, type HookRecord } from '../../format/facts.js';
import type { RunRecord } from '../record/record.js';

/** What every decision is made from. */
export interface Bench {
  agent: Agent;
  record: RunRecord;
  now: number;
}

/** The veto or fault that ended a chain. */
export type Block = (Veto | Fault) & { by: string };

/** One pass of hooks over a call, a result or a reply. It keeps what each said, and how the pass ended. */
export class Chain {
  readonly records: HookRecord[] = [];
  block: Block | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly when: HookPoint,
  ) {}

  get hooks(): Hook[] {
    return this.bench.agent.hooks.filter((hook) => hook[this.when]);
  }

  consult(hook: Hook, run: () => unknown): Opinion {
    return this.add(hook.name, consult(this.when, run));
  }

  add(by: string, opinion: Opinion): Opinion {
    this.records.push(recordOf(this.when, by, opinion));
    if (opinion.verdict === 'veto' || opinion.verdict === 'fault') this.block = { ...opinion, by };
    return opinion;
  }

  /** The reason as the model may read it. An exception's text is for the trace alone. */
  get reason(): string {
    return this.block?.verdict === 'veto' ? this.block.reason : 'a rule could not be checked';
  }

  /** The end of the run, if that is what the block means. */
  get consequence(): Fact[] {
    const { block, bench } = this;
    if (!block) return [];
    if (block.verdict === 'fault') {
      const reason = `The ${this.when} hook "${block.by}" ${block.reason}`;
      return [closing({ ended: 'failed', error: 'HookError', reason })];
    }
    const onVeto = block.onVeto ?? bench.record.settings.onVeto ?? bench.agent.onVeto;
    return onVeto === 'stop' ? [closing({ ended: 'vetoed', reason: block.reason })] : [];
  }
}
