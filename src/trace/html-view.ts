import { UsageError } from '../basics/errors.js';
import { same } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';
import type { Message } from '../format/messages.js';
import { type CallStep, callSteps } from './call-steps.js';
import { checkTrace } from './check-trace.js';
import { dateOf, type Html, html, page, raw } from './html.js';
import { SCRIPT, STYLE } from './html-assets.js';
import { masks } from './html-calls.js';
import { withoutOriginals } from './html-originals.js';
import {
  badge,
  bar,
  findVetoes,
  fold,
  HOLD_REFUSED,
  hookRow,
  judgement,
  marksOf,
  pretty,
  type RunPage,
  row,
} from './html-rows.js';
import { type CallPart, everythingIn, outlineOf, type Part, type TurnPart } from './outline.js';
import { BUILT_BY_PROVIDER, sentUnmapped } from './request-body.js';
import type { PromptTrace, SummaryTrace, Trace, TurnTrace } from './types.js';
import * as say from './wording.js';

export interface HtmlOptions {
  /** Puts in the page the messages, replies, arguments and results that hooks masked, withheld or vetoed. Default: false. */
  originals?: boolean | undefined;
}

/** The turns of a longer run start folded, unless they hold a veto. */
const OPEN_TURNS = 12;
/** A browser lays out only what is unfolded, so a very long run is folded in groups of this many turns. */
const GROUP_TURNS = 100;
const UNGROUPED_TURNS = 500;

/** One page that needs no network. Each turn's context and request are rebuilt from one transcript on demand. */
export function traceToHtml(traces: readonly Trace[], options: HtmlOptions = {}): string {
  if (!Array.isArray(traces)) throw new UsageError('traceToHtml takes a list of traces.');
  for (const trace of traces) checkTrace('traceToHtml', trace);
  checkOptions('traceToHtml', options, ['originals']);
  return tracePage(traces, { originals: options.originals === true });
}

/** No hook reads an attachment, and its URL may give access to it. So the page has only its type. */
function withoutFiles(message: Message): Message {
  if (message.role !== 'user' || !message.attachments) return message;
  const files = message.attachments.map(({ mediaType }) => `[attached: ${mediaType}, left out of this page]`);
  return { role: 'user', content: [message.content, ...files].join('\n') };
}

/** `links` stands above the heading. */
export function tracePage(given: readonly Trace[], { originals, links }: HtmlOptions & { links?: Html }): string {
  const traces = originals ? given : given.map(withoutOriginals);
  const kinds = [...new Set(traces.flatMap((trace) => trace.kind ?? []))];
  const data = JSON.stringify(
    traces.map(({ messages, tools, delegations }) => ({
      messages: messages.map(withoutFiles),
      tools,
      tasks: delegations.map((task) => ({ messages: task.messages, tools: task.tools })),
    })),
  );
  const choice = (kind: string) =>
    html`<label><input type="radio" name="kind" value="${kind}" ${kind === 'all' && 'checked'}> ${kind}</label>`;
  const body = html`${links}<header><div><h1>${headingOf(traces)}</h1>
${say.totalsByKind(traces).map((line) => html`<p class="total">${line}</p>`)}
${originals && html`<p><span class="badge veto">This page holds what hooks masked or withheld.</span></p>`}</div>
${kinds.length > 1 && html`<fieldset aria-label="Runs to show">${['all', ...kinds].map(choice)}</fieldset>`}</header>
<main>${traces.map(runHtml)}</main>
<script type="application/json" id="data">${raw(data.replaceAll('<', '\\u003c'))}</script>`;
  const [first] = traces;
  const title = say.joined(headingOf(traces), traces.length === 1 && first?.ended, first?.startedAt.slice(0, 10));
  return page(title, STYLE, body, SCRIPT);
}

function headingOf(traces: readonly Trace[]): string {
  const agents = [...new Set(traces.map(({ agent }) => agent))].join(', ') || 'no agent';
  return `${traces.length === 1 ? `Run ${traces[0]?.id}` : say.count(traces.length, 'run')} of ${agents}`;
}

function runHtml(trace: Trace, index: number): Html {
  const outline = outlineOf(trace);
  const run = { trace, vetoes: findVetoes(outline, trace.turns.length, index) };
  const missing = say.missingText(trace);
  const { size } = run.vetoes;
  const jumps = [...run.vetoes.values()].map(({ id, label }) => html`<li><a href="#${id}">${label}</a></li>`);
  const tools = trace.tools.map(
    ({ function: tool }) => html`${row(tool.name, tool.description)}${pretty(tool.parameters)}`,
  );
  return html`<details class="run" data-kind="${trace.kind}" data-run="${index}" open>
<summary><h2>${trace.id}</h2>${badge(trace.ended)}<span class="gist">${say.joined(say.vetoCount(trace.vetoes.length), say.runFacts(trace))}</span></summary>
${row('started', dateOf(trace.startedAt))}${missing && row('missing', missing)}
${size > 0 && html`<details class="more" ${trace.turns.length > OPEN_TURNS && 'open'}><summary>jump to a veto (${size})</summary><ol class="jumps">${jumps}</ol></details>`}
${trace.messages[0] && row('system', trace.messages[0].content ?? '')}
${trace.context !== null && row('context', JSON.stringify(trace.context))}
${fold(`declared tools (${trace.tools.length})`, tools)}
${trace.turns.length > UNGROUPED_TURNS ? groupsHtml(run, outline) : partsHtml(run, outline)}
${row(trace.ended === 'open' ? 'still' : 'ended', [trace.ended, trace.reason ?? trace.output].filter(Boolean).join(': '))}</details>`;
}

function promptHtml(run: RunPage, prompt: PromptTrace): Html {
  const changed = say.isVetoed(prompt) || prompt.hooks.some(masks);
  return html`${changed && row('user wrote', prompt.text)}${judgement(run, prompt)}`;
}

const partsHtml = (run: RunPage, parts: Part[]): Html[] =>
  parts.map((part) => {
    if ('prompt' in part) return promptHtml(run, part.prompt);
    if ('said' in part) return row('user', part.said);
    return 'summary' in part ? summaryHtml(run.trace, part.summary) : turnHtml(run, part);
  });

function groupsHtml(run: RunPage, outline: Part[]): Html[] {
  const groups: { parts: Part[]; turns: TurnPart[] }[] = [];
  for (const part of outline) {
    if ((groups.at(-1)?.turns.length ?? GROUP_TURNS) === GROUP_TURNS) groups.push({ parts: [], turns: [] });
    groups.at(-1)?.parts.push(part);
    if ('turn' in part) groups.at(-1)?.turns.push(part);
  }
  return groups.map(({ parts, turns }) => {
    const [first, last] = [turns.at(0)?.turn.turn, turns.at(-1)?.turn.turn];
    if (first === undefined) return html`${partsHtml(run, parts)}`;
    return html`<details class="group"><summary><h3>turns ${first} to ${last}</h3>${marksIn(turns).map(badge)}</summary>${partsHtml(run, parts)}</details>`;
  });
}

function summaryHtml(trace: Trace, summary: SummaryTrace): Html {
  const { text, error } = summary;
  return html`<details class="turn compacted" ${trace.turns.length <= OPEN_TURNS && 'open'}>
<summary><h3>summary</h3>${error !== null && badge('failed')}<span class="gist">${say.summaryFacts(summary)}</span>${bar(trace, 'thinking', summary)}</summary>
${text !== null && row('text', text)}${error !== null && row('error', error)}</details>`;
}

function marksIn(turns: TurnPart[]): string[] {
  const all = turns.flatMap(everythingIn);
  const statuses = all.flatMap((each) =>
    'status' in each && ['unknown', 'waiting'].includes(each.status) ? each.status : [],
  );
  return [...new Set([...(all.some(say.isVetoed) ? ['veto'] : []), ...all.flatMap(marksOf), ...statuses])];
}

function turnHtml(run: RunPage, part: TurnPart): Html {
  const { trace } = run;
  const { turn, calls } = part;
  const marks = marksIn([part]);
  const gist = say.joined(say.tokens(turn.usage), say.turnGist(part).slice(0, 300));
  const text = turn.model.reply?.content;
  return html`<details class="turn" ${(marks.includes('veto') || trace.turns.length <= OPEN_TURNS) && 'open'}>
<summary><h3>turn ${turn.turn}</h3>${marks.map(badge)}<span class="gist">${gist}</span>${bar(trace, 'whole', turn)}</summary>
${!turn.missing && modelHtml(trace, turn)}${text && row('reply', text)}${judgement(run, turn)}${calls.map((call) => callHtml(run, call))}</details>`;
}

const headers = (all: Record<string, string>) =>
  Object.entries(all)
    .map(([name, value]) => `${name}: ${value}`)
    .join('\n');

function modelHtml(trace: Trace, asked: TurnTrace): Html {
  const { turn, model, delegation } = asked;
  const { wire, reply, context, sent = [[0, context]] } = model;
  const onDemand = (label: string, params: string) =>
    html`<details class="more" data-context="${JSON.stringify(sent)}"${delegation !== undefined && html` data-task="${delegation}"`} data-params="${params}"><summary>${label}</summary></details>`;
  const elsewhere =
    wire?.request.api === 'ai-sdk' ? BUILT_BY_PROVIDER : `\`loop-veto trace --request ${turn}\` prints it`;
  const wireHtml =
    wire &&
    html`${fold(`wire request: ${wire.request.method} ${wire.request.url}`, [
      row('attempt', String(model.attempt)),
      row('defaulted', wire.defaulted.join(', ') || 'nothing'),
      row('headers', headers(wire.request.headers)),
      sentUnmapped(trace, asked) ? onDemand('body', JSON.stringify(wire.request.params)) : row('body', elsewhere),
    ])}${fold(`wire response: ${wire.response.status}`, [row('headers', headers(wire.response.headers)), row('body', wire.response.body)])}`;
  const label = model.kind === 'gated' ? 'what was said before' : 'what the model was sent';
  return html`<details class="model"><summary><span class="reveal">${label}</span><span class="gist">${say.modelFacts(model)}</span>${bar(trace, 'thinking', model)}</summary>
${model.lastFailure !== null && row('last failure', model.lastFailure)}
${model.passedOver.map((passed) => row('passed over', `${passed.model}: ${passed.reason}`))}
${onDemand(`context (${say.count(context, 'message')})`, '')}${wire?.request.notice && row('also sent', wire.request.notice)}${wireHtml}${reply && fold('reply', pretty(reply))}</details>`;
}

function stepHtml(run: RunPage, step: CallStep): Html {
  if ('hook' in step) return hookRow(run, step.hook, step.at);
  if ('heading' in step) return html`<p class="divider">${step.heading}</p>`;
  if ('lookup' in step) return row('look-up', say.lookupFacts(step.lookup), step.at);
  return row(step.refused ? HOLD_REFUSED : step.label, step.text, step.at);
}

function callHtml(run: RunPage, part: CallPart): Html {
  const { call } = part;
  const task = 'parts' in part ? part : undefined;
  const system = task?.call.messages[0]?.content;
  const notable = !!task || call.status !== 'done' || say.isVetoed(call) || call.approvals.length > 0;
  const args = JSON.stringify(call.args);
  return html`<details class="call${task && ' task'}" ${notable && 'open'}>
<summary><h4>${call.tool}</h4>${task && badge('sub-agent')}${[call.status, ...marksOf(call)].map(badge)}<code class="gist">${args.slice(0, 300)}</code>${bar(run.trace, call.status, call)}</summary>
${!same(call.asked, call.args) && row('asked for', JSON.stringify(call.asked))}${row('args', args)}
${callSteps(call).map((step) => stepHtml(run, step))}${system && row('system', system)}${task && partsHtml(run, task.parts)}
${call.result !== null && row('result', call.result)}${call.decisions.length > 0 && row('builds', say.buildsOf(call))}</details>`;
}
