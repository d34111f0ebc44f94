/** Starts a run as any Temporal client can, with a workflow task timeout that keeps a test short. */
export const startWithShortTasks = (lab, input) =>
  lab.temporal.workflow.start(lab.name, {
    workflowId: lab.name,
    taskQueue: lab.name,
    workflowTaskTimeout: '1s',
    args: [{ prompt: 'Go.', ...input }],
  });
