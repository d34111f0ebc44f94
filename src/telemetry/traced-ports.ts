import { ContinueAsNew, proxySinks, workflowInfo } from '@temporalio/workflow';
import type { Agent } from '../api/define-agent.js';
import type { Ports } from '../core/ports.js';
import { lookupOf } from '../core/record/record.js';
import { type Ending, isStep } from '../format/facts.js';
import { RunSpans } from './run-spans.js';
import { type SpanSinks, type TelemetryOptions, TRACING } from './span.js';

export type TracedPorts = Ports & { ended?(ending: Ending): void };

/**
 * The same ports, which also report spans if the worker has an SDK. Spans leave through a sink, which is no command and
 * is not called on replay. The loop gets each step's own promise, so it goes the same way on a worker with no SDK.
 */
export function traced(agent: Agent, ports: Ports, run: Ports['run'] & { key: string }): TracedPorts {
  const options: TelemetryOptions | undefined = Reflect.get(globalThis, TRACING);
  if (!options) return ports;
  const { loopVetoSpans: sink } = proxySinks<SpanSinks>();
  const spans = new RunSpans({
    agent: agent.name,
    tools: agent.declared,
    execution: workflowInfo().runId,
    content: !!options.content,
    emit: (span) => sink.emit(run.key, span),
  });
  return {
    ...ports,
    witness(fact, before, after) {
      ports.witness?.(fact, before, after);
      spans.witness(fact, before, after);
    },
    perform(step) {
      const { record } = run;
      if (step.step === 'idle') spans.endExchange(record);
      const asksModel =
        isStep(step, ['model', 'compact', 'diagnose', 'lookup']) &&
        (step.step !== 'lookup' || lookupOf(record).request.kind === 'model');
      const endModelCall = asksModel ? spans.beginModelCall(record, step) : undefined;
      const facts = ports.perform(step);
      if (endModelCall || step.step === 'rollover') {
        Promise.resolve(facts).then(endModelCall, (error) => error instanceof ContinueAsNew && spans.rollOver(record));
      }
      return facts;
    },
    ended: (ending) => spans.end(run.record, ending),
  };
}
