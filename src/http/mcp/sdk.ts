import { messageOf, UsageError } from '../../basics/errors.js';

export type ServerSdk = typeof import('@modelcontextprotocol/server') &
  typeof import('@modelcontextprotocol/server/stdio');

/** The SDK is an optional dependency, so it loads on first use. */
export async function loadServerSdk(): Promise<ServerSdk> {
  try {
    return {
      ...(await import('@modelcontextprotocol/server')),
      ...(await import('@modelcontextprotocol/server/stdio')),
    };
  } catch (error) {
    throw new UsageError(`An MCP server needs its SDK: npm install @modelcontextprotocol/server (${messageOf(error)})`);
  }
}
