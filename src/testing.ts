export { check } from './check/check.js';
export { type Check, type CheckOptions, defineCheck, type WorldEffect } from './check/options.js';
export { type CheckReport, formatCheck } from './check/report.js';
export type { Hole, StoryStep } from './check/story.js';
export { type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { type AgentTestEnvironment, createTestEnvironment } from './testing/environment.js';
export { SharedBudgets } from './testing/shared-budgets.js';
export { type FollowUp, type Simulation, type SimulationOptions, simulate } from './testing/simulate.js';
