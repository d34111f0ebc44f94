import type { ToolContext } from '../activities/toolset.js';
import type { Json } from '../basics/json.js';
import type { Situation } from '../core/ports.js';
import type { RunRecord } from '../core/record/record.js';
import type { Arrival, Fact } from '../format/facts.js';
import type { Completion } from '../format/messages.js';
import type { ModelRequest } from '../models/model.js';
import type { SharedBudgets } from './shared-budgets.js';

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
  server?: { isPaused(tool: string): boolean; handover?: Situation['handover'] | undefined };
}

/** What the steps see of their run. */
export interface RunInProcess {
  readonly id: string;
  readonly world: Surroundings;
  readonly record: RunRecord;
  readonly cancelled: boolean;
  readonly halted: boolean;
  readonly inbox: Fact[];
  arrivals: readonly Arrival[];
}
