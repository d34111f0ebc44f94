import type { Json } from '../basics/json.js';
import type { Fact, FactOf, HookRecord } from '../format/facts.js';
import type { Ports, StepPorts } from './ports.js';
import { fold } from './record/fold.js';
import { BLANK, type CallRecord } from './record/record.js';

/** A run's record, and beside it what each hook said, which the record does not keep. */
export class RunLog {
  record = BLANK;
  /** By the position of the call. */
  readonly hooks = new Map<number, HookRecord[]>();
  /** By turn. */
  readonly reviews = new Map<number, FactOf<'reviewed'>>();
  /** The user's messages, each with the turn that follows it. */
  readonly prompts: { turn: number; screening?: FactOf<'screened'> }[] = [];
  /** The position of the delegation, by each turn of a sub-agent. */
  readonly tasks = new Map<number, number>();
  private readonly results = new Map<number, Json>();

  /** Call it before the fact and the `earlier` ones of its entry are folded in, since it may take results away. */
  keepResults(fact: Fact, earlier: readonly Fact[] = []): void {
    if (fact.type !== 'compacted' && !(fact.type === 'handedBack' && fact.summarised)) return;
    const { calls } = earlier.reduce(fold, this.record);
    for (const { position, result } of calls) if (result !== null) this.results.set(position, result);
  }

  resultOf({ position, result, summarised }: CallRecord): Json {
    return summarised ? (this.results.get(position) ?? null) : result;
  }

  keepHooks(fact: Fact): void {
    const { turn, delegation } = this.record;
    if (fact.type === 'replied' && delegation) this.tasks.set(turn, delegation.call);
    if (fact.type === 'said') this.prompts.push({ turn: this.record.turn + 1 });
    else if (fact.type === 'screened' && !fact.recalled) Object.assign(this.prompts.at(-1) ?? {}, { screening: fact });
    else if (fact.type === 'reviewed') this.reviews.set(this.record.turn, fact);
    else if ('hooks' in fact && 'call' in fact)
      this.hooks.set(fact.call, [...(this.hooks.get(fact.call) ?? []), ...fact.hooks]);
  }
}

/** The steps that do something for a run with no history. */
export type InMemorySteps = Omit<StepPorts, 'pause' | 'rollover'>;

/** A run with no Temporal behind it: nothing cancels it, and it has no history to fill. */
export class InMemoryRun extends RunLog {
  constructor(
    readonly now: () => number,
    private readonly resolutions: () => FactOf<'resolved'>[] = () => [],
  ) {
    super();
  }

  ports(opening: Ports['opening'], steps: InMemorySteps): Ports {
    return {
      run: this,
      opening,
      situation: () => ({
        now: this.now(),
        cancelled: false,
        interrupts: 0,
        resolutions: this.resolutions(),
        history: { bytes: 0, events: 0 },
        canHandOver: () => false,
        taskBytes: null,
      }),
      journal: (decide) => {
        const entry = decide();
        for (const [index, fact] of entry.facts.entries()) {
          this.keepHooks(fact);
          this.keepResults(fact, entry.facts.slice(0, index));
        }
        return entry;
      },
      steps: { ...steps, pause: () => [], rollover: () => [] },
    };
  }
}
