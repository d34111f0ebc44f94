export { type AgentWorkflow, agentWorkflow } from './workflows/agent-workflow.js';
export { loopVetoLedger } from './workflows/ledger-workflow.js';
