import { callModel, DEADLINE_MARGIN_MS } from './call-model.js';
import type { Model } from './model.js';

/**
 * An agent's model with others beside it. A request's name is one of `named`, or else a name for the provider of
 * `main`. `defaultName` stands in for requests that give none.
 */
export function withNamedModels(main: Model, named: ReadonlyMap<string, Model>, defaultName?: string): Model {
  if (named.size === 0 && defaultName === undefined) return main;
  const all = [main, ...named.values()];
  return {
    timeoutMs: Math.max(...all.map(({ timeoutMs }) => timeoutMs)) + DEADLINE_MARGIN_MS,
    attempts: Math.max(...all.map(({ attempts }) => attempts)),
    async complete({ name = defaultName, ...request }) {
      const exported = name === undefined ? undefined : named.get(name);
      if (!exported) return callModel(main, { ...request, name });
      return { model: name, ...(await callModel(exported, { ...request, name: undefined })) };
    },
  };
}
