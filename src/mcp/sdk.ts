import { messageOf, UsageError } from '../basics/errors.js';

export type Sdk = Awaited<ReturnType<typeof loadSdk>>;

/** The SDK is an optional dependency, so it loads on first use. */
export async function loadSdk() {
  try {
    const [client, stdio, streams, http, types, validation] = await Promise.all([
      import('@modelcontextprotocol/sdk/client/index.js'),
      import('@modelcontextprotocol/sdk/client/stdio.js'),
      import('@modelcontextprotocol/sdk/server/stdio.js'),
      import('@modelcontextprotocol/sdk/client/streamableHttp.js'),
      import('@modelcontextprotocol/sdk/types.js'),
      import('@modelcontextprotocol/sdk/validation/ajv'),
    ]);
    return { ...client, ...stdio, ...streams, ...http, ...types, ...validation };
  } catch (error) {
    throw new UsageError(`mcp() needs its SDK: npm install @modelcontextprotocol/sdk (${messageOf(error)})`);
  }
}
