export { type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { type AgentTestEnvironment, createTestEnvironment } from './testing/environment.js';
export { SharedBudgets } from './testing/shared-budgets.js';
export { type FollowUp, type Simulation, type SimulationOptions, simulate } from './testing/simulate.js';
