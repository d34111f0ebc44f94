import {
  type Guard,
  type Hook,
  type HookFunction,
  type Note,
  note,
  runHook,
  type Tools,
  UsageError,
} from '../api/index.js';

function observe(when: HookFunction, hook: () => unknown): Note | undefined {
  const outcome = runHook(when, hook);
  switch (outcome.verdict) {
    case 'allow':
      return undefined;
    case 'note':
      return note(`shadow: ${outcome.text}`);
    case 'veto':
      return note(`shadow: would veto: ${outcome.reason}`);
    case 'replace':
      return note(
        `shadow: would replace with ${typeof outcome.value === 'string' ? outcome.value : JSON.stringify(outcome.value)}`,
      );
    case 'ask':
      return note(`shadow: would ask: ${outcome.reason}`);
    case 'reserve':
      return note(
        `shadow: not checked: would reserve ${outcome.amount} of ${outcome.max} for ${outcome.key}, and veto if less is left. Only a back-test can tell`,
      );
    case 'lock':
      return note(`shadow: would take its turn at ${outcome.key}`);
    case 'unchecked':
      return note(`shadow: would veto, as the rule could not be checked: ${outcome.reason}`);
    case 'undecided':
      return note(`shadow: ${outcome.reason}`);
    case 'fault':
      return note(`shadow: would fail the run: it ${outcome.reason}`);
  }
}

/**
 * Notes what a hook would have done, and changes nothing, even if it throws or its look-up fails.
 *
 * @example shadow(maxCalls({ name: 'three_calls', max: 3 }))
 */
export function shadow<T extends Tools, Context>(
  rule: NoInfer<Hook<T, Context> | Guard<T, Context>>,
): Guard<T, Context> {
  if (typeof rule !== 'function' && !rule?.name) throw new UsageError('shadow takes a hook or a guard.');
  return (tools) => {
    const hook = typeof rule === 'function' ? rule(tools) : rule;
    const shadowed: Hook<T, Context> = { name: hook.name, holdsText: false, shadowed: true };
    if (hook.prompt) shadowed.prompt = (prompt, run) => observe('prompt', () => hook.prompt?.(prompt, run));
    if (hook.pre) shadowed.pre = (call, run) => observe('pre', () => hook.pre?.(call, run));
    if (hook.post) shadowed.post = (call, run) => observe('post', () => hook.post?.(call, run));
    if (hook.reply) shadowed.reply = (reply, run) => observe('reply', () => hook.reply?.(reply, run));
    if (hook.meter) shadowed.meter = (...given) => observe('meter', () => hook.meter?.(...given));
    return shadowed;
  };
}
