import type { Guard, Hook, HookPoint, Tools } from '../api/hook.js';
import { consult } from '../api/run-hook.js';
import { type Note, note } from '../api/verdicts.js';
import { asText } from '../basics/json.js';

function observe(when: HookPoint, hook: () => unknown): Note | undefined {
  const opinion = consult(when, hook);
  switch (opinion.verdict) {
    case 'allow':
      return undefined;
    case 'note':
      return note(`shadow: ${opinion.text}`);
    case 'veto':
      return note(`shadow: would veto: ${opinion.reason}`);
    case 'replace':
      return note(`shadow: would replace with ${asText(opinion.value)}`);
    case 'ask':
      return note(`shadow: would ask: ${opinion.reason}`);
    case 'reserve':
      return note(`shadow: would reserve ${opinion.amount} of ${opinion.max} for ${opinion.key}`);
    case 'fault':
      return note(`shadow: would fail the run: it ${opinion.reason}`);
  }
}

/**
 * Notes what a hook would have done, and changes nothing, even if it throws.
 *
 * @example shadow(maxCalls({ name: 'three_calls', max: 3 }))
 */
export function shadow<T extends Tools, Context>(
  rule: NoInfer<Hook<T, Context> | Guard<T, Context>>,
): Guard<T, Context> {
  return (tools) => {
    const hook = typeof rule === 'function' ? rule(tools) : rule;
    const shadowed: Hook<T, Context> = { name: hook.name };
    if (hook.pre) shadowed.pre = (call, run) => observe('pre', () => hook.pre?.(call, run));
    if (hook.post) shadowed.post = (call, run) => observe('post', () => hook.post?.(call, run));
    if (hook.reply) shadowed.reply = (reply, run) => observe('reply', () => hook.reply?.(reply, run));
    return shadowed;
  };
}
