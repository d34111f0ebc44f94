import fc from 'fast-check';
import { SharedBudgets } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import { agentOf } from '../support/plain.js';
import { complaintAbout } from '../support/provider.js';
import { extra, hooks, SEED, SHARED_MAX, scenario, simulated, wasDispatched, world } from '../support/scenarios.js';

test('the promises hold for random replies, hooks, answers, faults and policy changes', () =>
  fc.assert(
    fc.asyncProperty(scenario, fc.nat(6), async (given, changeAfter) => {
      const budgets = new SharedBudgets();
      let spent = 0;
      // Two runs draw on the shared budget.
      for (const policies of [given.policies, given.policies.toReversed()]) {
        const { state, tools, answer } = world(given, policies[0]);
        const [first, second] = policies.map((params) => agentOf({ hooks, extra, params }));
        const agent = { ...first };
        // The policy changes while a write is running, as in a deploy.
        let writes = 0;
        const deploying = (tool) => async (args, context) => {
          try {
            return tool(args, context);
          } finally {
            if (writes++ === changeAfter) {
              state.policy = policies[1];
              Object.assign(agent, second);
            }
          }
        };
        const fakes = { ...tools, order: deploying(tools.order), pay: deploying(tools.pay) };
        const run = await simulated(agent, given, { tools: fakes, answer, budgets });
        spent += state.spent;
        expect(state.breaches).toEqual([]);
        expect(spent).toBeLessThanOrEqual(SHARED_MAX);
        expect(['no_tool_calls', 'vetoed', 'HookError']).toContain(run.type ?? run.ended);
        if (!run.calls) continue;
        expect(run.calls.filter(wasDispatched)).toHaveLength(state.writes);
        expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
      }
    }),
    { seed: SEED, numRuns: 300 },
  ));
