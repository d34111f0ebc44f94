// The wording that the text view and the page share.

import { formatDuration } from '../basics/duration.js';
import { asText } from '../basics/json.js';
import { describeAuthority } from '../core/calls/authority.js';
import type { HookRecord, Person } from '../format/facts.js';
import type { Resolution } from '../format/operations.js';
import type { Usage } from '../format/terms.js';
import type { TurnPart } from './outline.js';
import type { CallTrace, LookupTrace, ModelTrace, SummaryTrace, Trace } from './types.js';

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

export const vetoCount = (number: number): string => `${number} ${number === 1 ? 'veto' : 'vetoes'}`;

export const joined = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(' · ');

export function time(ms: number): string {
  if (ms < 1000) return `${Math.round(ms * 10) / 10}ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms);
}

export function tokens({ input, output, cached, reasoning }: Usage): string {
  if (input + output === 0) return '';
  const part = (number: number, name: string) => (number > 0 ? ` (${number} ${name})` : '');
  return `${input} in${part(cached, 'cached')} / ${output} out${part(reasoning, 'reasoning')}`;
}

const turnsOf = ({ turns, missing }: Trace): number => Math.max(turns.at(-1)?.turn ?? 0, missing?.turns ?? 0);

/** A summary in a missing execution may have replaced any number of messages. */
function messageCount(traces: readonly Trace[]): string {
  const known = traces.reduce((all, { messages }) => all + messages.length, 0);
  return `${traces.some(({ missing }) => missing) ? 'at least ' : ''}${count(known, 'message')}`;
}

export const runFacts = (trace: Trace): string =>
  joined(
    trace.agent,
    trace.kind,
    time(trace.durationMs),
    count(turnsOf(trace), 'turn'),
    trace.executions > 1 && count(trace.executions, 'execution'),
    messageCount([trace]),
    tokens(trace.usage),
  );

export function turnGist({ turn: { model, missing }, calls }: TurnPart): string {
  if (missing) return 'from the missing start, with the calls that were still open';
  if (model.remedy) return `refused by the provider: ${model.remedy}`;
  if (!model.reply) return 'no reply';
  if (calls.length > 0) return `asked for: ${calls.map(({ call }) => call.tool).join(', ')}`;
  return `responded with: ${model.reply.content ?? ''}`;
}

export const modelFacts = (model: ModelTrace): string =>
  model.kind === 'gated'
    ? "from the caller's own model"
    : joined(
        `model${model.kind ? ` ${model.kind}` : ''}`,
        model.name,
        time(model.durationMs) +
          (model.providerMs === null
            ? ''
            : ` (provider ${time(model.providerMs)}, library ${time(model.libraryMs ?? 0)})`),
        `${model.kind === 'scripted' ? 'ignored' : 'sent'} ${count(model.context, 'message')}`,
        model.attempt > 1 && `attempt ${model.attempt}`,
      );

export const verdictOf = ({ verdict, veto, note, replacement }: HookRecord): { verdict: string; text: string } => ({
  verdict: veto === null ? verdict : 'veto',
  text: verdict === 'replace' ? asText(replacement) : (veto ?? note ?? ''),
});

/**
 * Who looked up what, and how it went. It leaves out what was asked and found: `redact` sees neither, and one
 * look-up's arguments may come from another's result or from a message that has not been masked yet.
 */
export function lookupFacts({ by, request, finding, durationMs }: LookupTrace): string {
  const source = request.kind === 'read' ? `read ${request.tool}` : `asked ${request.model ?? 'the model'}`;
  return joined(
    `${by} ${source}`,
    finding?.outcome ?? 'no answer',
    finding && time(durationMs),
    finding?.usage && tokens(finding.usage),
  );
}

export function summaryFacts({ text, error, replaced, model, usage, durationMs }: SummaryTrace): string {
  const outcome =
    text === null ? (error === null ? 'not finished' : 'failed') : `replaced ${count(replaced, 'message')}`;
  return joined(outcome, model, time(durationMs), tokens(usage));
}

export function missingText(trace: Trace): string | null {
  if (!trace.missing) return null;
  const { executions, turns } = trace.missing;
  const judged = [...trace.prompts, ...trace.delegations, ...trace.turns.flatMap((turn) => [turn, ...turn.calls])];
  const shown = judged.flatMap(({ hooks }) => hooks).filter(({ veto }) => veto !== null);
  const vetoes = vetoCount(trace.vetoes.length - shown.length);
  return `the run's start (${count(executions, 'execution')}, ${count(turns, 'turn')}, ${vetoes}) is past its retention, or its history was not given`;
}

export const isVetoed = ({ hooks }: { hooks: readonly HookRecord[] }): boolean =>
  hooks.some(({ veto }) => veto !== null);

export const resolutionText = ({ happened, by, at }: Resolution): string =>
  `${happened ? 'happened' : 'did not happen'}, as found by ${by} at ${at}`;

const personText = ({ by, roles = [] }: Person) => `${by}${roles.length > 0 ? ` (${roles.join(', ')})` : ''}`;

function approvalText(approval: CallTrace['approvals'][number]): string {
  const { rule, deadline, endorsements, answer, answeredAt } = approval;
  const authority = describeAuthority(approval);
  const by = answer && 'by' in answer ? ` by ${personText(answer)}` : '';
  const edit = answer && 'args' in answer ? `, edited to ${JSON.stringify(answer.args)}` : '';
  const end = answer
    ? `${answer.outcome}${by} at ${answeredAt}${edit}`
    : `unanswered, due by ${new Date(deadline).toISOString()}`;
  const before = endorsements.map((each) => `approved by ${personText(each)} at ${each.at}`);
  return `${rule}${authority ? `, for ${authority}` : ''}: ${[...before, end].join('; ')}`;
}

/** `refused` marks a hold that was not granted. */
export type CallEvent = { label: string; text: string; refused?: true };

/** What happened to a call between its `pre` and `post` hooks, as labelled lines. */
export function callEvents(call: CallTrace): CallEvent[] {
  const lines: [label: string, text: string | null | false, refused?: boolean][] = [
    ...call.approvals.map((approval): [string, string] => ['approval', approvalText(approval)]),
    ...call.holds.map(({ rule, key, amount, max, receipt, released }): [string, string, boolean] => {
      const detail = 'used' in receipt ? `${receipt.used} of ${max} used before` : receipt.error;
      const text = `${rule} for ${key}: ${amount} ${receipt.outcome} (${detail})${released ? ', released' : ''}`;
      return ['hold', text, receipt.outcome !== 'granted'];
    }),
    ...call.lapses.map((reason): [string, string] => ['lapsed', `${reason}, so it went back to the hooks`]),
    ['retried', call.attempt > 1 && `${count(call.attempt, 'attempt')}; last failure: ${call.lastFailure}`],
    [
      'later',
      call.later &&
        `its outcome ${call.later.completedAt ? `came at ${call.later.completedAt}` : `was due by ${call.later.deadline}`}`,
    ],
    ['dispatched', call.dispatched && asText(call.dispatched.value)],
    ['error', call.error],
    ['reconciled', call.reconciled && 'its outcome was lost, and was then found by its key'],
    ['key', call.effect !== 'read' && call.idempotencyKey],
    ['resolved', call.resolution && resolutionText(call.resolution)],
  ];
  return lines.flatMap(([label, text, refused]) =>
    typeof text === 'string' ? [{ label, text, ...(refused && { refused }) }] : [],
  );
}

/** Temporal's default build id is a package name and a long hash. */
export const shortBuild = (build: string | null): string =>
  build?.replace(/^.*\+([0-9a-f]{8})[0-9a-f]+$/, '$1') ?? 'unknown';

export const buildsOf = (call: CallTrace): string =>
  call.decisions.map(({ decision, build }) => `${decision} on ${shortBuild(build)}`).join(', ');

/** One line for each kind of model, such as "scripted: 2 runs, 6 turns, 15 messages". */
export function totalsByKind(traces: readonly Trace[]): string[] {
  const kindOf = ({ kind, missing }: Trace) => kind ?? (missing ? 'unknown model' : 'no reply');
  return [...new Set(traces.map(kindOf))].map((kind) => {
    const runs = traces.filter((trace) => kindOf(trace) === kind);
    const turns = runs.reduce((all, trace) => all + turnsOf(trace), 0);
    return `${kind}: ${joined(count(runs.length, 'run'), count(turns, 'turn'), messageCount(runs))}`;
  });
}
