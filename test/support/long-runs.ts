// What the tests of long runs do to a run's executions.
import { until } from './lab.js';

export const rollover = { afterEvents: 20 };
export const upTo = (length) => Array.from({ length }, (_, index) => index + 1);

export async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

/** The executions of a run, oldest first, as Temporal's own client finds them. */
export async function executionsOf({ native: temporal }, id) {
  const found = [];
  for (let { runId } = await temporal.workflow.getHandle(id).describe(); runId; ) {
    const history = await temporal.workflow.getHandle(id, runId).fetchHistory();
    found.unshift({ runId, history });
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return found;
}

/** Does to executions what the end of their retention does. */
export async function expire({ temporal }, id, executions) {
  for (const { runId } of executions) {
    const workflowExecution = { workflowId: id, runId };
    await temporal.workflowService.deleteWorkflowExecution({
      namespace: temporal.options.namespace,
      workflowExecution,
    });
  }
  const isGone = ({ runId }) =>
    temporal.workflow
      .getHandle(id, runId)
      .describe()
      .then(
        () => false,
        () => true,
      );
  for (const execution of executions) await until(() => isGone(execution));
}

/** An agent with a sub-agent, whose transcripts are summarised after a few results. */
export const busy = (_lv, shop) => ({
  ...shop,
  maxTurns: 100,
  compact: { afterTokens: 500 },
  subagents: { buyer: { description: 'Buys things.', instructions: 'Buy.', tools: ['order'] } },
});
export const buy = (task = 'Buy some.') => ({ tool: 'buyer', args: { task } });
export const wordy = { order: ({ quantity }) => `did ${quantity} ${'x'.repeat(500)}` };
export const SUMMARY = { asked: 'Summarise', text: 'So far, so good.', usage: { input: 7, output: 3 } };
