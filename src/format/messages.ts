import type { JsonObject } from '../basics/json.js';
import type { Native } from './native.js';
import type { Usage } from './terms.js';

/** The transcript has one form, that of Chat Completions. Each protocol maps it to its own for every request. */
export type Message =
  | { role: 'system'; content: string }
  | { role: 'user'; content: string; attachments?: Attachment[] }
  | AssistantMessage
  | { role: 'tool'; tool_call_id: string; content: string };

/** A file beside a user's message. The provider fetches its URL, or reads a data URL; the worker never fetches it. */
export interface Attachment {
  url: string;
  mediaType: string;
}

/** May also carry fields that a Chat Completions provider wants back, such as `reasoning_content`. */
export type AssistantMessage = { role: 'assistant'; content: string | null; tool_calls?: ToolCall[]; native?: Native };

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
    /** The body's fields, apart from the transcript and the tools. */
    params: JsonObject;
    /** The hash of the body as sent. */
    sha256: string;
    /** Absent in older histories, which all used `'chat'`. */
    api?: 'chat' | 'responses' | 'ai-sdk';
    /** The model that was asked, as `Native.origin` names it. */
    origin?: string;
  };
  response: { status: number; headers: Record<string, string>; body: string };
  providerMs: number;
}

/** A model's reply, mended so that it is valid to send back. */
export interface Completion {
  message: AssistantMessage;
  /** By position: calls that had to be rewritten and must not run, with what the model really wrote. */
  malformed?: Record<number, { tool: string; args: string; problem: string }>;
  /** Set when the reply cannot be acted on. One that was cut off `early` had no room left in the model's window. */
  unusable?: { ended: 'truncated' | 'model_refused'; reason: string; early?: true };
  usage: Usage;
  /** Absent for a scripted reply, and for one from a custom `Model`. */
  wire?: Wire;
  /** Tells those two apart. A reply with neither `kind` nor `wire` is scripted. */
  kind?: 'scripted' | 'custom';
  /** It is stored beside `message`, and joins that in the transcript. */
  native?: Native;
  /** The name of the model that answered. */
  model?: string;
  /** The models that a `fallback` tried first in this attempt, and why each failed. */
  passedOver?: { model: string; reason: string }[];
}

export const NO_USAGE: Usage = { input: 0, output: 0, cached: 0, reasoning: 0 };
