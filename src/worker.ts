export type { ModelChoice } from './activities/index.js';
export {
  defineTools,
  type ToolContext,
  ToolError,
  type ToolFunction,
  type ToolFunctions,
  type ToolSource,
  type Toolset,
  type ToolsetOptions,
} from './activities/toolset.js';
export type { AgentFolder } from './agent-folder.js';
export { type LiveModelOptions, liveModel } from './models/live-model.js';
export type { Model } from './models/model.js';
export { type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { type AgentWorkerOptions, createWorker } from './worker/create-worker.js';
export { type McpOptions, mcp } from './worker/mcp.js';
export { type AgentsPluginOptions, agentsPlugin, failureConverterPath } from './worker/plugin.js';
