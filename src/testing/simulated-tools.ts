import { returnedBy } from '../activities/later.js';
import { isToolError, toolContext } from '../activities/toolset.js';
import { messageOf } from '../basics/errors.js';
import type { Json } from '../basics/json.js';
import { asStored } from '../basics/json.js';
import type { CallIn, CallRecord } from '../core/calls/call.js';
import { expectIn } from '../core/calls/call.js';
import { threw } from '../core/calls/tool-failure.js';
import { callAt } from '../core/record/record.js';
import type { Fact, Returned, Step } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { Effect } from '../format/terms.js';
import type { RunInProcess } from './surroundings.js';

/** Calls a run's tools as a worker would: with its retries, its check for a pause, and its reading of each failure. */
export class SimulatedTools {
  /** Of the present `dispatch` step: the attempts made so far, and the outcomes that are known. */
  private dispatching = { attempts: 0, outcomes: new Map<number, Fact>() };

  constructor(private readonly run: RunInProcess) {}

  async runTool(call: number, tool: string, args: Json, effect: Effect): Promise<Returned> {
    const { id, record, world } = this.run;
    const { user, tenant, context } = record.settings;
    const { approvedBy } = record.calls[call] ?? {};
    const input = { firstRunId: id, call, args, effect, context: asStored(context), user, tenant, approvedBy };
    return returnedBy(call, effect, await world.tool(tool, asStored(args), toolContext(id, input)));
  }

  isPaused({ tool, plan }: CallRecord): boolean {
    return !!plan && plan.effect !== 'read' && !!this.run.world.server?.isPaused(tool);
  }

  /** Undefined if a tool is to be tried again. */
  async dispatch({ calls, beginWithinMs = Infinity }: Step<'dispatch'>, since: number): Promise<Fact[] | undefined> {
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
      return await this.runTool(call, tool, args, plan.effect);
    } catch (error) {
      if (world.server && attempt < plan.attempts && !isToolError(error)) return undefined;
      const nothingHappened = isToolError(error) && (attempt === 1 || plan.effect === 'read');
      return threw(call, plan.effect, nothingHappened ? 'refused' : 'crashed', cut(messageOf(error)));
    }
  }
}
