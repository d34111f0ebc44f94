import { UsageError } from '../../basics/errors.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';

/** `result` is wrapped, because the parser of options would turn a bare null into an empty text. */
export default function complete(id: string, flags: ServerFlags & { result?: { value: unknown }; error?: string }) {
  const { result, error } = flags;
  if (!result === (error === undefined)) throw new UsageError('Give either --result or --error.');
  return withClient(flags, async (client) => {
    await client.complete(id, error === undefined ? { result: result?.value } : { error });
    tell(`Sent the outcome of ${oneLine(id)}. If it had one already, that one stands.`);
  });
}
