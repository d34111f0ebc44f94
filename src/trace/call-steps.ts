import type { HookRecord } from '../format/facts.js';
import type { CallTrace, LookupTrace } from './types.js';
import { type CallEvent, callEvents } from './wording.js';

type Content = { hook: HookRecord } | { lookup: LookupTrace } | { heading: string } | CallEvent;

/** One thing that happened to a call. `at` is ISO 8601. */
export type CallStep = Content & { at?: string };

const isPost = (step: CallStep) => ('hook' in step ? step.hook.when : 'lookup' in step && step.lookup.when) === 'post';

/** Why hooks judge a call again, by the step or the decision that came before. */
const JUDGED_AGAIN: Record<string, string> = {
  approval: 'after the wait for approval',
  locking: 'after the wait for its lock',
  lapsed: 'after it lapsed',
};

/** Puts a heading before each judgement, if there was more than one. */
function withHeadings({ decisions }: CallTrace, steps: CallStep[]): CallStep[] {
  // For each hook, the decision that it is the last of, if any.
  const ends = decisions.flatMap(({ decision, hookCount }) =>
    Array.from({ length: hookCount }, (_, index) => (index === hookCount - 1 ? decision : '')),
  );
  let [before, hooks] = ['', 0];
  const headed = steps.flatMap((step, index): CallStep[] => {
    const why = index > 0 && !('label' in step) && JUDGED_AGAIN[before];
    before = 'label' in step ? step.label : 'hook' in step ? (ends[hooks++] ?? '') : '';
    return why ? [{ heading: `judged again, ${why}` }, step] : [step];
  });
  return headed.length > steps.length ? [{ heading: 'judged first' }, ...headed] : steps;
}

/** What happened to a call, in order. A call that waited or lapsed was judged more than once. */
export function callSteps(call: CallTrace): CallStep[] {
  const hooks = call.hooks.map((hook) => ({ hook }));
  const lookups = call.lookups.map((lookup) => ({ lookup }));
  const events = callEvents(call);
  const steps = call.sequence.flatMap(({ step, at }): CallStep[] => {
    const index = events.findIndex(({ label }) => label === step);
    const next = step === 'hook' ? hooks.shift() : step === 'look-up' ? lookups.shift() : events[index];
    if (index >= 0) events.splice(index, 1);
    return next ? [{ ...next, at }] : [];
  });
  // The events that are left tell of the tool's own run.
  return [
    ...withHeadings(
      call,
      steps.filter((step) => !isPost(step)),
    ),
    ...events,
    ...steps.filter(isPost),
  ];
}
