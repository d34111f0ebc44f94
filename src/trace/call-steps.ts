import type { HookRecord } from '../format/facts.js';
import type { CallTrace, LookupTrace } from './types.js';
import { callEvents } from './wording.js';

type Content = { hook: HookRecord } | { lookup: LookupTrace } | { label: string; text: string };

/** One thing that happened to a call. `at` is ISO 8601. */
export type CallStep = Content & { at?: string };

const isPost = (step: CallStep) => ('hook' in step ? step.hook.when : 'lookup' in step && step.lookup.when) === 'post';

/** What happened to a call, in order. A call that waited or lapsed was judged more than once. */
export function callSteps(call: CallTrace): CallStep[] {
  const hooks = call.hooks.map((hook) => ({ hook }));
  const lookups = call.lookups.map((lookup) => ({ lookup }));
  const events = callEvents(call).map(([label, text]) => ({ label, text }));
  const steps = call.sequence.flatMap(({ step, at }): CallStep[] => {
    const index = events.findIndex(({ label }) => label === step);
    const next = step === 'hook' ? hooks.shift() : step === 'look-up' ? lookups.shift() : events[index];
    if (index >= 0) events.splice(index, 1);
    return next ? [{ ...next, at }] : [];
  });
  // The events that are left tell of the tool's own run.
  return [...steps.filter((step) => !isPost(step)), ...events, ...steps.filter(isPost)];
}
