import type { Agent } from '../../api/define-agent.js';
import type { EffectCall, PastCall, Run } from '../../api/hook.js';
import { cannotCheck } from '../../api/run-hook.js';
import { deepFreeze } from '../../basics/json.js';
import type { Utterance } from '../../format/terms.js';
import type { CallRecord, Phase } from '../calls/call.js';
import { isSettled, statusOf } from '../calls/call.js';
import { kept } from '../record/abridge.js';
import type { RunRecord } from '../record/record.js';
import { countedUsage } from '../record/usage.js';
import type { Fetchers } from './lookups.js';
import { asTypedBy } from './stored-values.js';

const EFFECTS = new Set(['done', 'running', 'unknown']);
const UNDECIDED = new Set<Phase>(['judging', 'waiting', 'lapsed', 'suspended']);

/** The arguments of a call that was cleared, perhaps under an earlier deploy. */
export const argsView = ({ tools }: Agent, { tool, args }: CallRecord): unknown =>
  asTypedBy(Object.hasOwn(tools, tool) ? tools[tool]?.input : undefined, args, `an earlier call to ${tool}`);

export const contextView = (agent: Agent, { settings }: RunRecord): unknown =>
  asTypedBy(agent.context, settings.context, "the run's context") ?? undefined;

// Views that share a getter share a layout in V8, which makes a sum over thousands of them fast.
const getters = new Map<string, () => never>();

/** A frozen view whose `field` was summarised away. It stops a hook that reads it, in a copy or as JSON too. */
function without<View>(field: keyof View, rest: object, what: string): View {
  const get = getters.get(what) ?? (() => cannotCheck(`${what} has been summarised away`));
  getters.set(what, get);
  return Object.freeze(Object.defineProperty(rest, field, { enumerable: true, get })) as View;
}

/** Arguments of which some were dropped. They stop a hook that reads one of those, or goes through them all. */
function lacking(dropped: readonly string[] | 'all', rest: unknown, tool: string): unknown {
  const stop = () => cannotCheck(`the arguments of an earlier call to ${tool} were too large to keep`);
  const restFor = (key: string | symbol) =>
    dropped === 'all' || dropped.includes(String(key)) ? stop() : Object(rest);
  return new Proxy(Object.freeze({}), {
    get: (_, key) => restFor(key)[key],
    has: (_, key) => key in restFor(key),
    getOwnPropertyDescriptor: stop,
    ownKeys: stop,
  });
}

const SUMMARISED = {
  user: without<Utterance>('text', { role: 'user', summarised: true }, 'an earlier message'),
  assistant: without<Utterance>('text', { role: 'assistant', summarised: true }, 'an earlier reply'),
};

// Records are immutable, so a past call is copied and frozen once, however long the run gets.
const views = new WeakMap<CallRecord, { tools: Agent['tools']; view: PastCall }>();

function viewOf(agent: Agent, call: CallRecord): PastCall {
  const known = views.get(call);
  if (known?.tools === agent.tools) return known.view;
  const { tool } = call;
  const result = 'result' in call ? call.result : null;
  const { withheld = false, summarised } = isSettled(call) ? call : {};
  // A cleared call counts as running: it is about to be, and its neighbour must be judged as if it were.
  const status = call.phase === 'cleared' ? 'running' : statusOf(call);
  const dropped = call.phase === 'over' ? call.dropped : undefined;
  const left = dropped ? { ...call, args: kept(call.args, dropped) } : call;
  const whole = deepFreeze(EFFECTS.has(status) || status === 'failed' ? argsView(agent, left) : left.args);
  const about = {
    tool,
    args: dropped ? lacking(dropped, whole, tool) : whole,
    status,
    withheld,
    approvedBy: Object.freeze(call.approvedBy ?? []),
  };
  const marked = dropped ? { ...about, abridged: true } : about;
  const view = summarised
    ? without<PastCall>('result', { ...marked, summarised: true }, `the result of an earlier call to ${tool}`)
    : (Object.freeze({ result: deepFreeze(result), ...marked }) as PastCall);
  views.set(call, { tools: agent.tools, view });
  return view;
}

const PARTS = Symbol('parts');
const LAZY = ['calls', 'effects', 'exchange', 'messages', 'context'] as const;
type Parts = { [Name in (typeof LAZY)[number]]: () => Run[Name] };

// V8 keeps a getter in its old generation. One that was made for each view would keep the view's whole record alive
// until a full collection, so all views share these.
const GETTERS = LAZY.map((name) => ({
  name,
  enumerable: true,
  get(this: { [PARTS]: Parts }) {
    return this[PARTS][name]();
  },
}));

/** The run as a hook sees it: read-only to any depth. */
export function runView(agent: Agent, record: RunRecord, now: number, fetchers: Fetchers): Run {
  const view = Object.defineProperty({}, PARTS, { value: partsOf(agent, record) });
  for (const getter of GETTERS) Object.defineProperty(view, getter.name, getter);
  const rest = {
    vetoes: deepFreeze(record.vetoes),
    usage: countedUsage(record),
    user: record.settings.user,
    tenant: record.settings.tenant,
    turn: record.turn,
    now,
    startedAt: record.settings.startedAt,
    read: fetchers.read,
    askModel: fetchers.askModel,
  } satisfies Omit<Run, keyof Parts>;
  return Object.freeze(Object.assign(view, rest)) as Run;
}

/** The parts of a view that are made only if a hook reads them. */
function partsOf(agent: Agent, record: RunRecord): Parts {
  let calls: readonly PastCall[] | undefined;
  let effects: readonly EffectCall[] | undefined;
  let messages: readonly Utterance[] | undefined;
  const decidedAfter = (skipped: number) =>
    Object.freeze(
      record.calls
        .filter(({ position, phase, kind }) => position >= skipped && kind === 'tool' && !UNDECIDED.has(phase))
        .map((call) => viewOf(agent, call)),
    );
  const parts: Parts = {
    calls: () => (calls ??= decidedAfter(0)),
    effects: () =>
      (effects ??= Object.freeze(parts.calls().filter((call): call is EffectCall => EFFECTS.has(call.status)))),
    exchange() {
      const { afterCalls, afterVetoes } = record.exchange;
      return Object.freeze({ calls: decidedAfter(afterCalls), vetoes: deepFreeze(record.vetoes.slice(afterVetoes)) });
    },
    messages: () =>
      (messages ??= Object.freeze(
        record.conversation.map((said) => (said.summarised ? SUMMARISED[said.role] : Object.freeze(said))),
      )),
    context: () => contextView(agent, record),
  };
  return Object.freeze(parts);
}
