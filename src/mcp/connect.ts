import type { Client, VersionNegotiationMode } from '@modelcontextprotocol/client';
import { trimListings } from './listing.js';
import type { McpTarget } from './options.js';
import type { Sdk } from './sdk.js';
import { openTransport } from './transport.js';

/** How a server over HTTP may answer a request that its revision does not have. */
const NOT_SPOKEN = [400, 404, 405];

/**
 * Opens with `initialize`, and asks for a newer revision only if the server refuses that. The SDK asks first, but an
 * older server may exit or stay silent at a request that comes before `initialize`. So a server on stdio that speaks
 * only revision 2026-07-28 is started twice.
 */
export async function connect(sdk: Sdk, target: McpTarget): Promise<Client> {
  try {
    return await attempt(sdk, target, 'legacy');
  } catch (error) {
    const isRefused =
      error instanceof sdk.ProtocolError || (error instanceof sdk.SdkHttpError && NOT_SPOKEN.includes(error.status));
    if (!isRefused) throw error;
    return attempt(sdk, target, 'auto');
  }
}

async function attempt(sdk: Sdk, target: McpTarget, mode: VersionNegotiationMode): Promise<Client> {
  const client = new sdk.Client({ name: 'loop-veto', version: '1' }, { versionNegotiation: { mode } });
  const transport = await openTransport(sdk, target);
  try {
    await client.connect(transport);
  } catch (error) {
    // The SDK does not wait for the process to end, and it may hold a lock that the next one needs.
    await transport.close();
    throw error;
  }
  trimListings(transport);
  return client;
}
