// Reads a handover of any format. Format 2 stored the run's record in the form that its release had in memory.

import type { Json } from '../basics/json.js';
import { isObject } from '../basics/json.js';
import type { Briefing, Claim, FactOf, Question, Receipt, ScopeOutcome } from './facts.js';
import type {
  CallShape,
  HandedFinishedCall,
  HandedOpenCall,
  HandedRecord,
  HandedTranscript,
  HandedTrial,
  Handover,
} from './handover.js';
import { cut } from './limits.js';
import type { Message } from './messages.js';
import { NO_USAGE } from './messages.js';
import type { Usage } from './terms.js';
import { checkFormat } from './versions.js';

type Shared = 'settings' | 'execution' | 'turn' | 'questions' | 'interrupts' | 'revisions' | 'usage' | 'lookups';
type Packed = 'conversation' | 'shapes' | 'distinctVetoes' | 'vetoes';

type TranscriptV2 = Omit<HandedTranscript, 'owed'> & { inHand: [from: number, to: number] };

interface CallV2
  extends Omit<HandedOpenCall, 'phase' | 'known'>,
    HandedTrial,
    Pick<CallShape, 'withheld' | 'summarised'> {
  status: CallShape['status'] | 'pending' | 'waiting' | 'running' | 'unknown';
  proposed: Json;
  question?: Question;
  tried?: { claims: Claim[] };
  claims: Claim[];
  receipts: Receipt[];
  error?: string;
  result: Json;
  toolMessage?: string;
  late?: true;
}

interface RecordV2 extends Pick<HandedRecord, Shared | Packed>, TranscriptV2 {
  metering: { unbooked: Usage; number: number };
  exchange: { number: number; afterTurn: number };
  output: string | null;
  object: Json;
  halt: ScopeOutcome | null;
  calls: (CallV2 | HandedFinishedCall)[];
  delegation:
    | (Omit<Briefing, 'instructions'> & { call: number; firstCall: number; afterTurn: number; main: TranscriptV2 })
    | null;
}

/** The handover in an execution's input, if it is one. Throws a `UsageError` for one in a newer format. */
export function handoverIn(input: unknown): Handover | undefined {
  if (!isObject(input) || !isObject(input.handover)) return undefined;
  const stored: unknown = input.handover;
  const handover = stored as Handover;
  checkFormat(Number(handover.format));
  if (handover.format >= 3) return handover;
  const { record, answer } = stored as { record: RecordV2; answer?: FactOf<'answered'> };
  // Only the latest request could be waiting.
  const arrivals = answer ? [{ ...upgradeAnswer(answer, record.settings.context), request: record.questions }] : [];
  return { ...handover, record: upgrade(record), arrivals };
}

/** Format 2 told the model of an edit with the real arguments. These are its words, for what the model may read. */
const editedTo = (known: Json) => `\nAn approver changed the arguments to ${cut(JSON.stringify(known))}.`;

function upgradeAnswer(fact: FactOf<'answered'>, context: Json): FactOf<'answered'> {
  if (fact.answer.outcome !== 'approved' || fact.answer.args === undefined) return fact;
  const known = withoutContext(fact.answer.args, context);
  return { ...fact, known, postscript: editedTo(known) };
}

/** After an edit, `proposed` is what the approver sent back, with all that hooks had put in. */
function toldOfEdit({ proposed, postscript }: CallV2, context: Json) {
  const known = postscript ? withoutContext(proposed, context) : proposed;
  return { known, postscript: postscript && editedTo(known) };
}

function upgrade(old: RecordV2): HandedRecord {
  const { settings, execution, turn, questions, interrupts, revisions, usage, lookups, delegation } = old;
  const { conversation, distinctVetoes, vetoes } = old;
  const main = delegation?.main ?? old;
  const shapes = [...old.shapes];
  const calls = old.calls.map((call) => upgradeCall(call, shapes, main, settings.context));
  const inPhase = (...phases: string[]) =>
    calls.flatMap((call, position) => (!Array.isArray(call) && phases.includes(call.phase) ? position : []));
  // Where an exchange's calls and vetoes begin was not stored.
  const counts = { afterCalls: calls.length, afterVetoes: vetoes.length };
  const answer = old.output === null ? null : ({ ended: 'answered', text: old.output, object: old.object } as const);
  return {
    ...{ settings, execution, turn, questions, interrupts, revisions, usage, lookups },
    ...{ conversation, shapes, calls, distinctVetoes, vetoes },
    metering: { unbooked: old.metering.unbooked, number: old.metering.number, offset: NO_USAGE, longestReply: 0 },
    exchange: { ...old.exchange, ...counts, outcome: old.halt ?? answer },
    transcript: upgradeTranscript(main, delegation && old.calls, settings.context),
    task: delegation && {
      ...{ call: delegation.call, tools: delegation.tools, model: delegation.model, maxTurns: delegation.maxTurns },
      ...{ ...counts, afterTurn: delegation.afterTurn, afterCalls: delegation.firstCall, outcome: null },
      transcript: upgradeTranscript(old, null, settings.context),
    },
    inHand: inPhase('judging', 'delegated'),
    later: inPhase('waiting', 'unknown'),
  };
}

/** `calls` is given for the transcript of a main agent that waits for a task. */
function upgradeTranscript(old: TranscriptV2, calls: RecordV2['calls'] | null, context: Json): HandedTranscript {
  const { revision, sections, counted, tokensLeft, inHand } = old;
  const results = (calls?.slice(...inHand) ?? []).flatMap((call, index) =>
    Array.isArray(call)
      ? []
      : { call: inHand[0] + index, id: call.id, content: toldOf({ ...call, ...toldOfEdit(call, context) }) },
  );
  // A withdrawn request's notice could land between a reply and its results, which no provider accepts.
  const messages: Message[] = [];
  for (const message of old.messages) {
    const end = message.role === 'tool' ? messages.findLastIndex(({ role }) => role !== 'user') + 1 : messages.length;
    messages.splice(end, 0, message);
  }
  return { messages, revision, sections, counted, tokensLeft, owed: calls && { results, notices: [] } };
}

const toldOf = ({ toolMessage, postscript = '' }: CallV2) =>
  toolMessage === undefined ? null : toolMessage + postscript;

function upgradeCall(
  call: RecordV2['calls'][number],
  shapes: CallShape[],
  main: TranscriptV2,
  context: Json,
): HandedRecord['calls'][number] {
  if (Array.isArray(call)) return [call[0], call[1], call[2] ?? null, { value: withoutContext(call[1], context) }];
  const { status, tool, kind, withheld, summarised, plan, args, result, question } = call;
  const { known, postscript } = toldOfEdit(call, context);
  const { turn, id, publicId, clearings, lockings } = call;
  const open = { turn, id, publicId, tool, kind, args, known, postscript, plan, clearings, lockings };
  const { proposed, pinned, malformed, askedAt, judgedAt, approvals, lapses } = call;
  const trial = { written: proposed, proposed, pinned, malformed, askedAt, judgedAt, approvals, lapses };
  if (status === 'running') return { ...open, phase: 'delegated' };
  if (status === 'pending' || status === 'waiting') {
    return status === 'waiting' && question
      ? { ...open, phase: status, trial, question }
      : { ...open, phase: 'judging', trial };
  }
  if (status === 'unknown') {
    const holds = { claims: [...call.claims, ...(call.tried?.claims ?? [])], receipts: call.receipts };
    // Its locks were leases, which run out by themselves.
    const locks = { claims: [], receipts: [] };
    return { ...open, phase: status, trial, error: call.error ?? '', result, withheld, summarised, holds, locks };
  }
  const shape = shapes.push({ tool, kind, status, withheld, summarised, plan }) - 1;
  const finished = [shape, args, { value: result }, { value: known }] as const;
  const told = JSON.stringify(toldOf(call));
  const text = call.late ? main.messages.findLastIndex(({ content }) => content?.endsWith(told)) : -1;
  return text < 0 ? [...finished] : [...finished, { text }];
}

/** What the model itself wrote of these arguments was not stored, so each value that holds the context's is left out. */
function withoutContext(args: Json, context: Json): Json {
  const leavesOf = (value: Json): string[] =>
    typeof value === 'object' ? Object.values(value ?? {}).flatMap(leavesOf) : [String(value)];
  const hidden = leavesOf(context).filter(Boolean);
  if (hidden.length === 0) return args;
  const holdsOne = (value: unknown) => typeof value !== 'object' && hidden.some((text) => String(value).includes(text));
  return JSON.parse(JSON.stringify(args, (_key, value) => (holdsOne(value) ? undefined : value)) ?? 'null');
}
