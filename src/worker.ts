export type { ModelChoice } from './activities/index.js';
export { type Later, later } from './activities/later.js';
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
export { mcp } from './mcp/mcp.js';
export type { McpOptions } from './mcp/options.js';
export { type AiSdkLanguageModel, type AiSdkModelOptions, aiSdkModel } from './models/ai-sdk/index.js';
export { fallback } from './models/fallback.js';
export { type LiveModelOptions, liveModel } from './models/live-model.js';
export type { Model, ModelRequest } from './models/model.js';
export { type ScriptedModelOptions, type ScriptedReply, scriptedModel } from './models/scripted-model.js';
export { memoryStream } from './streams/memory-stream.js';
export { redisStream } from './streams/redis-stream.js';
export type { TextStream } from './streams/text-stream.js';
export type { TelemetryOptions } from './telemetry/span.js';
export type { AgentFolder } from './worker/agent-folder.js';
export { type AgentWorkerOptions, createWorker } from './worker/create-worker.js';
export { type AgentsPluginOptions, agentsPlugin, failureConverterPath } from './worker/plugin.js';
