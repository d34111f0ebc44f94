import { createHash } from 'node:crypto';
import { canonical } from '../basics/json.js';
import type { CallIdentity } from '../format/protocol.js';

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** Names one call for good. It survives retries and resets, and owes nothing to the provider's call id. */
export const callKey = ({ firstRunId, call, args }: CallIdentity): string =>
  sha256(canonical([firstRunId, call, args])).slice(0, 32);
