import { messageOf, UsageError } from '../basics/errors.js';

export type Sdk = typeof import('@modelcontextprotocol/client') & typeof import('@modelcontextprotocol/client/stdio');

/** The SDK is an optional dependency, so it loads on first use. */
export async function loadSdk(): Promise<Sdk> {
  try {
    const [client, stdio] = await Promise.all([
      import('@modelcontextprotocol/client'),
      import('@modelcontextprotocol/client/stdio'),
    ]);
    return { ...client, ...stdio };
  } catch (error) {
    throw new UsageError(`mcp() needs its SDK: npm install @modelcontextprotocol/client (${messageOf(error)})`);
  }
}
