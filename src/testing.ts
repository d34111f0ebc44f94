export { type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { type AgentTestEnvironment, createTestEnvironment } from './testing/environment.js';
export { type FollowUp, type Simulation, type SimulationOptions, simulate } from './testing/simulate.js';
export { SharedBudgets } from './testing/simulated-ledgers.js';
