import { workflowInfo } from '@temporalio/workflow';
import type { Agent } from '../api/define-agent.js';
import { opening, refusedInput } from '../core/input.js';
import type { Ports, StepPorts } from '../core/ports.js';
import { perform } from '../core/ports.js';
import { endTask, journal } from './journal.js';
import type { RunState } from './run-state.js';
import { Answers } from './steps/ask.js';
import { awaitResume, callTools } from './steps/dispatch.js';
import { Gate } from './steps/gate.js';
import type { Inbox } from './steps/idle.js';
import { answerForLocks, confirm, lock, release, reserve, spend, unlock } from './steps/ledger.js';
import { LookupCalls } from './steps/lookup.js';
import { ModelCalls } from './steps/model.js';
import { UnknownCalls } from './steps/report.js';
import type { RequestList } from './steps/request-list.js';
import { Rollovers } from './steps/rollover.js';

const NO_RETRY =
  'A run cannot be retried, because it would repeat its writes. Start it with no workflow retry policy, ' +
  'and see the trace of its first attempt for what was done.';

/** Temporal takes a stack trace for every promise in the sandbox, so the ports of a turn make few. */
export function temporalPorts(agent: Agent, input: unknown, run: RunState, inbox: Inbox, requests: RequestList): Ports {
  const model = new ModelCalls(run);
  const answers = new Answers(agent, run, requests, inbox);
  const unknowns = new UnknownCalls(run);
  const lookups = new LookupCalls(run);
  const gate = new Gate(agent, run, inbox);
  const rollovers = new Rollovers(run, { gate, inbox, requests, unknowns, lookups });
  answerForLocks(run);
  const steps: StepPorts = {
    model: (step) => model.turn(step),
    diagnose: (step) => model.diagnose(step),
    compact: (step) => model.compact(step),
    rollover: () => rollovers.rollOver(),
    lookup: () => lookups.fetch(),
    ask: (step) => answers.ask(step),
    awaitOutcome: (step) => answers.ask(step),
    lock: (step) => lock(run, step),
    reserve: (step) => reserve(run, step),
    dispatch: (step) => callTools(run, step),
    awaitResume: ({ call }) => awaitResume(run, call),
    report: (step) => unknowns.report(step),
    release: (step) => release(run, step),
    unlock: (step) => unlock(run, step),
    confirm: (step) => confirm(run, step),
    spend: () => spend(run),
    idle: ({ ms }) => inbox.wait(ms, answers),
    yield: endTask,
  };
  return {
    run,
    opening(now) {
      if (run.handed) return [{ type: 'continued' }];
      const { attempt, continuedFromExecutionRunId: previous } = workflowInfo();
      // A retry has no record of what the attempt before it did.
      if (attempt > 1) return refusedInput(NO_RETRY);
      return opening(agent, input, now, previous ? `after ${previous}` : undefined);
    },
    situation() {
      const { historySize: bytes, historyLength: events } = workflowInfo();
      return {
        now: Date.now(),
        cancelled: run.cancelled,
        interrupts: () => run.interrupts,
        resolutions: unknowns.resolutions,
        arrivals: run.arrivals,
        history: { bytes, events },
        handover: (record) => rollovers.check(record),
        taskBytes: run.taskBytes,
      };
    },
    journal: (decide) => journal(run, decide),
    perform(step) {
      if (step.step !== 'ask') requests.update();
      return perform(steps, step);
    },
    witness: (fact, before, after) => requests.witness(fact, before, after),
  };
}
