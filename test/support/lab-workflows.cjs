// A bundle with no agent of its own. The lab puts `labAgents` in front of it, which saves bundling for each test.
const { agentWorkflow, loopVetoLedger } = require('loop-veto/workflow');
const { proxyActivities } = require('@temporalio/workflow');

for (const agent of globalThis.labAgents({ ...require('loop-veto'), z: require('zod').z })) {
  exports[agent.name] = agentWorkflow(agent);
}
exports.loopVetoLedger = loopVetoLedger;
exports.stranger = (activity) => activity && proxyActivities({ startToCloseTimeout: '10s' })[activity]('theirs');
