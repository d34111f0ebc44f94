// The result of a check, and how it reads.

import { formatDuration } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { changedPaths, valueAt } from '../basics/fields.js';
import { asText, same } from '../basics/json.js';
import { oneLine } from '../trace/terminal.js';
import { count } from '../trace/wording.js';
import { DEFAULT_PROMPT, DEFAULT_USER, type Fault } from './script.js';
import type { CallStep, Hole, RuleStep, StoryStep } from './story.js';

export interface CheckReport {
  /** The shortest story that was found. Null if every invariant held in every try. */
  hole: Hole | null;
  tries: number;
  seed: number;
  /** The tools that no try got to run, and the rules that allowed everything. */
  neverRan: string[];
  neverFired: string[];
}

/** A step that is longer gets a line for each rule. */
const LINE = 118;

const json = (value: unknown, width = 300) => oneLine(JSON.stringify(value) ?? 'gone', width);
const aside = (text: string) => `   ${text}`;
const list = (items: readonly unknown[]) => new Intl.ListFormat('en-GB').format(items.map(String));
const triesOf = (tries: number) => `${tries.toLocaleString('en')} ${tries === 1 ? 'try' : 'tries'}`;

/** A report as `loop-veto check` prints it. */
export function formatCheck(report: CheckReport): string {
  if (!report?.neverRan) throw new UsageError('formatCheck takes the report that `check` resolves with.');
  const { hole, tries, seed, neverRan, neverFired } = report;
  if (hole) return `${oneLine(hole.broken)}: broken after ${triesOf(tries)} (seed ${seed})\n${storyText(hole)}`;
  return [
    `No hole found in ${triesOf(tries)} (seed ${seed}).`,
    ...(neverRan.length > 0 ? [`  Tools that never ran: ${neverRan.join(', ')}`] : []),
    ...(neverFired.length > 0 ? [`  Rules that never gave a verdict: ${oneLine(neverFired.join(', '), 2000)}`] : []),
  ].join('\n');
}

export function storyText({ steps, before, after }: Hole): string {
  const calls = steps.filter((step) => step.kind === 'call');
  /** The calls that were allowed at an earlier step, and ran only after this one. */
  const ranAfter = (number: number) =>
    calls.filter((call) => call.ranAfter === number && (number === steps.length || decidedAt(steps, call) < number));
  const numbersOf = (some: CallStep[]) => some.map((call) => steps.indexOf(call) + 1);
  const width = Math.min(64, Math.max(0, ...calls.map((call) => callText(call).length)));

  const lines = steps.flatMap((step, index) => {
    const [what, ...outcome] = stepText(step, steps);
    const whole = `${index + 1}. ${what.padEnd(width)}   ${outcome.join(', ')}`.trimEnd();
    const late = index + 1 < steps.length ? numbersOf(ranAfter(index + 1)) : [];
    return [
      ...(step.kind === 'call' ? sceneOf(step, calls).map(aside) : []),
      ...(whole.length < LINE ? [whole] : [`${index + 1}. ${what}`, ...outcome.map((each) => aside(`       ${each}`))]),
      ...(late.length > 0 ? [aside(`only now ${late.length > 1 ? 'calls' : 'call'} ${list(late)} ran`)] : []),
    ];
  });
  const last = numbersOf(ranAfter(steps.length));
  const all = ['', 'it', 'both', 'all'][Math.min(3, last.length)];
  const ran = last.length === calls.length ? `${all} ran` : `${last.length > 1 ? 'calls' : 'call'} ${list(last)} ran`;
  const changes = worldText(before, after);
  const ending = [last.length > 0 && ran, changes[0]].filter(Boolean).join(', and ');
  const end = ending ? [`${steps.length + 1}. ${ending}`, ...changes.slice(1).map(aside)] : [];
  return [...lines, ...end].map((line) => `  ${line}`).join('\n');
}

/** The number of the step at which the rules last judged a call. */
const decidedAt = (steps: readonly StoryStep[], call: CallStep): number =>
  steps.findLastIndex((step) => step === call || (step.kind === 'answer' && step.by && steps[step.call - 1] === call)) +
  1;

/** Who talks in a run, and what has been said before a call. */
function sceneOf({ run, context, user, tenant, said }: CallStep, calls: readonly CallStep[]): string[] {
  const isFirst = calls.find((call) => call.run === run)?.said === said;
  const words = said
    .filter(({ text }, index) => !(isFirst && index === 0 && text === DEFAULT_PROMPT))
    .map(({ role, text }) => `the ${role === 'user' ? 'user' : 'model'} says ${json(text, 160)}`);
  const setting = Object.entries({ context, user: user === DEFAULT_USER ? null : user, tenant });
  const parts = [
    ...setting.flatMap(([name, value]) => (isFirst && value != null ? `the ${name} is ${json(value)}` : [])),
    ...words,
  ];
  return parts.length > 0 ? [`in run ${run}, ${parts.join('; ')}`] : [];
}

const callText = ({ run, tool, args }: CallStep) => `run ${run}  ${tool} ${json(args, 1000)}`;

const FAULTS: Record<Fault, (call: string) => string> = {
  'answer lost': (call) => `the answer to ${call} was lost on its way back`,
  'request lost': (call) => `${call} was lost on its way to the tool`,
  refused: (call) => `the tool refused ${call}`,
};

/** What happened, and then each thing that came of it. */
function stepText(step: StoryStep, steps: readonly StoryStep[]): [string, ...string[]] {
  if (step.kind === 'wait') return [`${formatDuration(step.ms)} later`];
  if (step.kind === 'fault') return [`run ${step.run}  ${FAULTS[step.fault](`call ${step.call}`)}`];
  const call = step.kind === 'call' ? step : steps[step.call - 1];
  const number = steps.indexOf(step) + 1;
  const isStopped = step.rules.some(({ verdict }) => ['veto', 'fault', 'ask'].includes(verdict));
  const { ranAfter, error } = call?.kind === 'call' ? call : { ranAfter: null, error: undefined };
  const outcome = [
    ...step.rules.flatMap(ruleText),
    ...(ranAfter === number && number < steps.length ? ['ran'] : isStopped || ranAfter === null ? [] : ['allowed']),
    ...(error !== undefined && !isStopped ? [`failed: ${oneLine(error)}`] : []),
  ];
  if (step.kind === 'call') return [callText(step), ...(step.sameReply ? ['in the same reply'] : []), ...outcome];
  const edit = step.args === undefined ? '' : ` as ${json(step.args, 1000)}`;
  if (step.by === undefined)
    return [`run ${step.run}  the outcome of call ${step.call} comes`, ...step.rules.flatMap(ruleText)];
  const who = oneLine(`${step.by}${step.roles?.length ? ` (${step.roles.join(', ')})` : ''}`);
  const answer = `run ${step.run}  ${who} ${step.approves ? 'approves' : 'denies'} call ${step.call}${edit}`;
  return [answer, ...outcome];
}

function ruleText({ rule, read, verdict, text }: RuleStep): string[] {
  const said = oneLine(asText(text));
  const did = {
    allow: [],
    undecided: [],
    note: [`noted "${said}"`],
    replace: [`made it ${said}`],
    veto: [`vetoed (${said})`],
    fault: [`broke (${said})`],
    ask: ['asked a person'],
    reserve: [said],
    lock: [said],
  }[verdict];
  const all = [...read.map((value) => `read ${json(value, 100)}`), ...did];
  return all.length > 0 ? [`${oneLine(rule)} ${all.join(' and ')}`] : [];
}

/** A small world is shown whole, and of a large one what has changed. */
function worldText(before: Hole['before'], after: Hole['after']): string[] {
  if (same(before, after)) return [];
  if (JSON.stringify(after).length <= 120) return [`the world is ${json(after)}`];
  const paths = changedPaths(before, after);
  const shown = paths.slice(0, 5).map((path) => `  ${oneLine(path.join('.'))} is ${json(valueAt(after, path))}`);
  return [
    'in the world',
    ...shown,
    ...(paths.length > 5 ? [`  and ${count(paths.length - 5, 'other field')} changed`] : []),
  ];
}
