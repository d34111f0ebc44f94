export { type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { type AgentTestEnvironment, createTestEnvironment } from './testing/environment.js';
export { SharedBudgets, type Simulation, type SimulationOptions, simulate } from './testing/simulate.js';
