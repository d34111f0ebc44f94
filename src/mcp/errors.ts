import { messageOf } from '../basics/errors.js';
import type { Sdk } from './sdk.js';

export const TOO_MANY_REQUESTS = 429;
/** The statuses with which a server, or a proxy before it, turns a request away. */
const REFUSALS = [401, 403, 404, TOO_MANY_REQUESTS];
/** The protocol errors with which servers refuse a call before its handler runs. */
const NEVER_RAN =
  /^MCP error (-3(2601|202[02]): (?!MCP error)|-3260[12]: (MCP error -3260[12]: )?(Input validation error|Invalid arguments|Unknown tool|Tool \S+ (not found|disabled)))/;

export function statusOf(sdk: Sdk, error: unknown): number | undefined {
  if (error instanceof sdk.InsufficientScopeError) return 403;
  return error instanceof sdk.SdkHttpError ? error.status : undefined;
}

/** An error's message with its status or code, which the SDK leaves out. */
export function describeError(sdk: Sdk, error: unknown): string {
  if (error instanceof sdk.ProtocolError) return `MCP error ${error.code}: ${error.message}`;
  const status = statusOf(sdk, error);
  return status ? `HTTP ${status}: ${messageOf(error)}` : messageOf(error);
}

export const isRefusal = (sdk: Sdk, error: unknown): boolean =>
  REFUSALS.includes(statusOf(sdk, error) ?? 0) || NEVER_RAN.test(describeError(sdk, error));
