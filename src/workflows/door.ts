import { defineUpdate, setHandler } from '@temporalio/workflow';
import { UsageError } from '../basics/errors.js';
import { LIMITS, storedSize } from '../format/limits.js';
import { UPDATE } from '../format/protocol.js';
import { validator } from './validator.js';

/** How long room is kept for a large update that does not come. */
const KEPT_MS = 10_000;

/**
 * Lets large updates in one at a time. A workflow task carries each of its updates back to the server, also one that
 * it refuses, and the server terminates a run whose task is over 4 MB. So a client asks for room before it sends one.
 */
export class Door {
  private keptUntil = 0;

  constructor() {
    const keep = () => {
      this.keptUntil = Date.now() + KEPT_MS;
    };
    setHandler(defineUpdate<void, []>(UPDATE.makeRoom), keep, {
      description: 'Comes before a large message or answer, which is sent only once this is accepted.',
      validator: validator(() => {
        if (Date.now() >= this.keptUntil) return;
        throw new UsageError('The run is taking in another large message. Try again.', { code: 'busy' });
      }),
    });
  }

  /** Frees the room if these are the arguments of a large update. */
  passed(...args: unknown[]): void {
    if (storedSize(args) > LIMITS.smallUpdateBytes) this.keptUntil = 0;
  }
}
