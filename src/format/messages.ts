import type { Usage } from '../api/hook.js';
import type { JsonObject } from '../basics/json.js';

/** The transcript is kept in the Chat Completions format, exactly as it is sent. */
export type Message =
  | { role: 'system' | 'user'; content: string }
  | AssistantMessage
  | { role: 'tool'; tool_call_id: string; content: string };

/** May also carry fields that the provider wants back, such as `reasoning_content`. */
export type AssistantMessage = { role: 'assistant'; content: string | null; tool_calls?: ToolCall[] };

export type ToolCall = { id: string; type: 'function'; function: { name: string; arguments: string } };

export type DeclaredTool = {
  type: 'function';
  function: { name: string; description: string; parameters: JsonObject };
};

/** One HTTP exchange, without secrets. */
export interface Wire {
  request: {
    method: string;
    url: string;
    headers: Record<string, string>;
    /** The body's fields, apart from `messages` and `tools`. */
    params: JsonObject;
    /** Of the body as sent. */
    sha256: string;
  };
  response: { status: number; headers: Record<string, string>; body: string };
  providerMs: number;
}

/** A model's reply, mended so that it is valid to send back. */
export interface Completion {
  message: AssistantMessage;
  /** By position: calls that had to be rewritten and must not run, with what the model really wrote. */
  malformed?: Record<number, { tool: string; args: string; problem: string }>;
  /** Set when the reply cannot be acted on. */
  unusable?: { ended: 'truncated' | 'model_refused'; reason: string };
  usage: Usage;
  /** Absent for a scripted reply. */
  wire?: Wire;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cached: 0, reasoning: 0 };

/** The body of a request. The model activity sends this, and a trace rebuilds it. */
export const chatRequest = (params: JsonObject, messages: readonly Message[], tools: readonly DeclaredTool[]) => ({
  messages,
  ...params,
  ...(tools.length > 0 && { tools }),
});
