import { type Guard, sameJson, type Tools, veto } from '../api/index.js';
import { checkLimit } from './select.js';

export interface StopLoopsOptions {
  name: string;
  /** How often in a row the same call may be made. Default: 3. */
  repeats?: number;
  /** After this many vetoes, asking for another call ends the run. The model may still answer. Default: 5. */
  vetoes?: number;
}

/**
 * Ends a run whose model is going round in circles. List it first, so that it sees calls that other
 * hooks veto.
 *
 * @example stopLoops({ name: 'no_loops', repeats: 2, vetoes: 3 })
 */
export function stopLoops<T extends Tools, Context>(options: StopLoopsOptions): Guard<T, Context> {
  const { name, repeats = 3, vetoes = 5 } = options;
  checkLimit(name, 'repeats', repeats - 1);
  checkLimit(name, 'vetoes', vetoes - 1);
  return () => ({
    name,
    holdsText: false,
    pre(call, run) {
      const last = run.calls.slice(-repeats);
      if (last.length < repeats || !last.every((each) => each.tool === call.tool && sameJson(each.args, call.args))) {
        return;
      }
      return veto(`the same call was already made ${repeats} times in a row`, { onVeto: 'stop' });
    },
    reply(reply, run) {
      if (reply.calls.length === 0 || run.vetoes.length < vetoes) return;
      return veto(`the model kept trying after ${run.vetoes.length} vetoes`, { onVeto: 'stop' });
    },
  });
}
