// Tells a try that broke an invariant, in terms of the user's own tools and rules.

import { toResult } from '../activities/tool-result.js';
import type { Json } from '../basics/json.js';
import type { Fact, Person, VerdictName } from '../format/facts.js';
import type { Lookup } from '../format/lookups.js';
import type { Owner, Utterance } from '../format/terms.js';
import type { SimulatedRun } from '../testing/simulated-run.js';
import type { Event, Play } from './play.js';
import type { Fault } from './script.js';

/** What one rule made of a call. `read` has the results of its look-ups, and `text` its reason or its new value. */
export interface RuleStep {
  rule: string;
  read: Json[];
  verdict: VerdictName;
  text: Json;
}

export interface CallStep extends Owner {
  kind: 'call';
  run: string;
  context: Json;
  /** What was said in the run since its last call. */
  said: Utterance[];
  tool: string;
  args: Json;
  /** Set if the model made this call in one reply with the one before. */
  sameReply?: true;
  /** The rules that read something or gave a verdict. */
  rules: RuleStep[];
  /** The number of the latest step, from 1, when the call reached its tool. Null if it never did. */
  ranAfter: number | null;
  /** Why the arguments were not valid, or what the fake threw. */
  error?: string;
}

/** `call` is the number of the step that made the call. */
export type StoryStep =
  | CallStep
  /** A person's answer to a request or, with no `by`, the outcome of a write that was to come later. */
  | ({ kind: 'answer'; run: string; call: number; approves: boolean; args?: Json; rules: RuleStep[] } & Partial<Person>)
  | { kind: 'fault'; run: string; call: number; fault: Fault }
  | { kind: 'wait'; ms: number };

export interface Hole {
  /** The name of the invariant. */
  broken: string;
  steps: StoryStep[];
  /** The world at the start and at the end, as JSON. */
  before: Json;
  after: Json;
}

/** What is kept of one run while its story is told. */
interface Thread {
  said: Utterance[];
  /** By the position of each call: its own step, and the latest step that has led the rules to judge it. */
  calls: Map<number, { step: CallStep; judged: { rules: RuleStep[] } }>;
  lookup?: Lookup;
}

export function stepsOf({ events, runs, script }: Play): StoryStep[] {
  const steps: StoryStep[] = [];
  const threads = new Map<SimulatedRun, Thread>();
  for (const [index, run] of runs.entries())
    if (run) threads.set(run, { said: [{ role: 'user', text: script.runs[index]?.prompt ?? '' }], calls: new Map() });

  for (const event of events) {
    const thread = event.type === 'wait' ? undefined : threads.get(event.run);
    if (event.type === 'wait') steps.push({ kind: 'wait', ms: event.ms });
    else if (thread && event.type === 'move') tellMove(steps, thread, event);
    else if (thread && event.type === 'fact') tellFact(thread, event.fact);
    else if (event.type === 'attempt') {
      const { step } = thread?.calls.get(event.call ?? -1) ?? {};
      if (!step) continue;
      if (!event.fault || event.fault === 'answer lost') step.ranAfter ??= steps.length;
      if (event.error !== undefined) step.error = event.error;
      if (event.fault) steps.push({ kind: 'fault', run: step.run, call: steps.indexOf(step) + 1, fault: event.fault });
    }
  }
  return steps;
}

function tellMove(steps: StoryStep[], thread: Thread, { run, move, call }: Extract<Event, { type: 'move' }>): void {
  if (move.do === 'say') {
    thread.said.push({ role: 'assistant', text: move.reply }, { role: 'user', text: move.text });
  } else if (move.do !== 'call') {
    const asked = thread.calls.get(call);
    const { by, roles, approves = true, args } = move.do === 'answer' ? move : {};
    if (!asked) return;
    const edit = approves && args !== undefined && { args };
    const step = {
      kind: 'answer',
      run: run.id,
      call: steps.indexOf(asked.step) + 1,
      by,
      roles,
      approves,
      ...edit,
    } as const;
    const judged = { ...step, rules: [] };
    steps.push(judged);
    asked.judged = judged;
  } else {
    if (move.text) thread.said.push({ role: 'assistant', text: move.text });
    for (const [index, { tool, args }] of move.calls.entries()) {
      const { context, user, tenant } = run.record.settings;
      const made = { run: run.id, context, user, tenant, said: thread.said.splice(0), tool, args };
      const step: CallStep = {
        kind: 'call',
        ...made,
        ...(index > 0 && { sameReply: true }),
        rules: [],
        ranAfter: null,
      };
      steps.push(step);
      thread.calls.set(call + index, { step, judged: step });
    }
  }
}

function tellFact(thread: Thread, fact: Fact): void {
  if (fact.type === 'wanted') thread.lookup = fact.lookup;
  const position = fact.type === 'found' ? thread.lookup?.call : 'call' in fact ? fact.call : undefined;
  const told = thread.calls.get(position ?? -1);
  if (!told) return;
  const { rules } = told.judged;
  const ruleNamed = (rule: string): RuleStep => {
    const known = rules.find((each) => each.rule === rule) ?? { rule, read: [], verdict: 'allow', text: null };
    if (!rules.includes(known)) rules.push(known);
    return known;
  };
  if (fact.type === 'found' && fact.finding.outcome === 'found' && thread.lookup)
    ruleNamed(thread.lookup.by).read.push(toResult(fact.finding.value));
  // The rules read afresh once a call has its lock, and only what they read then decides.
  if (fact.type === 'locked' || fact.type === 'lapsed') for (const each of rules) each.read = [];
  if (fact.type === 'refused' && fact.status === 'invalid') told.step.error = fact.answer;
  for (const { by, verdict, veto, note, replacement } of 'hooks' in fact ? fact.hooks : []) {
    const isAnswered = verdict === 'ask' && fact.type !== 'asked';
    if (verdict !== 'allow' && !isAnswered)
      Object.assign(ruleNamed(by), { verdict, text: veto ?? note ?? replacement });
  }
}
