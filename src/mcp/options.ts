import type { ToolContext } from '../activities/toolset.js';
import { UsageError } from '../basics/errors.js';
import type { JsonObject } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';

export type HeaderValues = Record<string, string>;

/** Makes a value for one call, from what the tool's own function would be told. */
type PerCall<Context, Value> = (call: ToolContext<Context>) => Value | Promise<Value>;

/** A server on stdio. It gets `env` and a few harmless variables, not the worker's whole environment. */
export type StdioTarget = { command: string; args?: string[]; env?: Record<string, string>; cwd?: string };

export type McpTarget = StdioTarget | { url: string; headers: HeaderValues };

export type McpOptions<Context = unknown> = (
  | StdioTarget
  | {
      /** A server on streamable HTTP. */
      url: string;
      /**
       * A function gives each call its own. Calls share a session only if their headers are equal, and 100 sessions
       * are kept. It may give any text: a line break, outer spaces or non-ASCII is sent as `=?base64?<UTF-8>?=`.
       */
      headers?: HeaderValues | PerCall<Context, HeaderValues>;
    }
) & {
  /** Makes each call's `_meta`, which the server reads and the model does not. */
  meta?: PerCall<Context, JsonObject>;
  /**
   * Which of the server's error messages mean that nothing happened. A server reports a crash halfway
   * through a write just as it does a refusal, so by default a write's error leaves its outcome unknown.
   */
  nothingHappened?(message: string): boolean;
};

export function checkMcpOptions(options: McpOptions<never>): void {
  const overStdio = ['command', 'args', 'env', 'cwd', 'meta', 'nothingHappened'] as const;
  const overHttp = ['url', 'headers', 'meta', 'nothingHappened'] as const;
  checkOptions<Record<string, unknown>>('mcp', options, [...overStdio, ...overHttp]);
  if (options && 'url' in options) checkOptions('mcp with a `url`', options, overHttp);
  else if (options?.command) checkOptions('mcp with a `command`', options, overStdio);
  else throw new UsageError('mcp needs the `command` that starts a server, or the `url` of one.');
  if (options.meta !== undefined && typeof options.meta !== 'function') {
    throw new UsageError("mcp's `meta` must be a function, such as ({ context }) => ({ tenant: context.tenant }).");
  }
}
