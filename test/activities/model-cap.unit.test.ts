import { agentsPlugin, scriptedModel } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';

describe('a cap on model calls', () => {
  test.for([0, 1.5, Number.NaN])('of %s is refused', (maxConcurrentModelCalls) => {
    const options = { tools: [], model: scriptedModel(['Done.']), maxConcurrentModelCalls };
    expect(() => agentsPlugin(options)).toThrow('maxConcurrentModelCalls must be a whole number above 0');
  });
});
