// Several runs of the real loop on one virtual clock, with shared budgets, locks and pauses. It chooses nothing itself:
// whoever drives it says which run takes the next step, so the same choices always give the same story.

import type { Agent } from '../api/define-agent.js';
import type { Situation } from '../core/ports.js';
import type { Completion } from '../format/messages.js';
import { SharedBudgets } from './shared-budgets.js';
import { type SimulatedInput, SimulatedRun } from './simulated-run.js';
import type { Surroundings } from './surroundings.js';

export interface SimulatedWorld extends Pick<Surroundings, 'tool'> {
  model(run: string, request: Parameters<Surroundings['model']>[0]): Promise<Completion>;
  /** Whether a record can be handed to a new execution. Default: always. */
  handover?: Situation['handover'];
}

export class Simulator {
  readonly runs: SimulatedRun[] = [];
  /** The tools whose writes are paused. */
  readonly paused = new Set<string>();
  now = Date.UTC(2030, 0);
  private readonly budgets = new SharedBudgets();
  private readonly agent: Agent;

  constructor(
    agent: Agent,
    private readonly world: SimulatedWorld,
  ) {
    this.agent = { ...agent };
  }

  /** Runs are named A, B, C and so on. */
  async start(input: SimulatedInput): Promise<SimulatedRun> {
    const id = String.fromCodePoint(65 + this.runs.length);
    const run = new SimulatedRun(this.agent, id, {
      now: () => this.now,
      budgets: this.budgets,
      model: (request) => this.world.model(id, request),
      tool: this.world.tool,
      server: { isPaused: (tool) => this.paused.has(tool), handover: this.world.handover },
    });
    this.runs.push(run);
    await run.start(input);
    return run;
  }

  /** The runs that can take a step now. */
  get ready(): SimulatedRun[] {
    return this.runs.filter((run) => run.wakesAt <= this.now);
  }

  /** A step takes a millisecond, so that the order of steps shows in their times. */
  advance(run: SimulatedRun): Promise<void> {
    this.now++;
    return run.advance();
  }

  wait(ms: number): void {
    this.now += ms;
  }

  deploy(agent: Agent): void {
    Object.assign(this.agent, agent);
  }

  /** Lets every run go on, and time pass when none can. False if they have not all ended within so many steps. */
  async finish(steps: number): Promise<boolean> {
    for (let taken = 0; taken < steps; taken++) {
      const wakesAt = Math.min(...this.runs.map((run) => run.wakesAt));
      if (wakesAt === Infinity) break;
      this.now = Math.max(this.now, wakesAt);
      for (const run of this.ready.slice(0, 1)) await this.advance(run);
    }
    return this.runs.every((run) => run.ending);
  }
}
