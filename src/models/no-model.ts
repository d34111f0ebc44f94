import { type Model, ModelFailure } from './model.js';

const NEEDS_ONE =
  'This run needs a model, and its worker has none, so it can serve only gated runs whose rules ask no model. ' +
  "Give the worker a `model` or --model, or export one as the default from model.ts in the agent's folder.";

/** Stands in on a worker that was given no model. */
export const noModel: Model = {
  name: 'no model',
  timeoutMs: 10_000,
  attempts: 1,
  complete: () => Promise.reject(new ModelFailure(NEEDS_ONE, { attempts: 1 })),
};
