import { createHash } from 'node:crypto';
import { same } from '../basics/json.js';
import type { HookRecord } from '../format/facts.js';
import { type Html, html, raw } from './html.js';
import { SCRIPT, STYLE } from './html-assets.js';
import type { CallTrace, ModelTrace, Span, Trace, TurnTrace } from './types.js';
import * as say from './wording.js';

/** The turns of a longer run start folded, unless they hold a veto. */
const OPEN_TURNS = 12;

/** One page that needs no network. Each turn's context and request are rebuilt from one transcript on demand. */
export function traceToHtml(traces: readonly Trace[]): string {
  const kinds = [...new Set(traces.flatMap((trace) => trace.kind ?? []))];
  const data = JSON.stringify(traces.map(({ messages, tools }) => ({ messages, tools })));
  const scriptHash = createHash('sha256').update(SCRIPT).digest('base64');
  const choice = (kind: string) =>
    html`<label><input type="radio" name="kind" value="${kind}" ${kind === 'all' && 'checked'}> ${kind}</label>`;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<title>loop-veto trace</title><style>${raw(STYLE)}</style></head><body>
<header><div><h1>loop-veto trace</h1>${say.totalsByKind(traces).map((line) => html`<p class="total">${line}</p>`)}</div>
${kinds.length > 1 && html`<fieldset aria-label="Runs to show">${['all', ...kinds].map(choice)}</fieldset>`}</header>
<main>${traces.map(runHtml)}</main>
<script type="application/json" id="data">${raw(data.replaceAll('<', '\\u003c'))}</script>
<script>${raw(SCRIPT)}</script></body></html>\n`.text;
}

const badge = (state: string) => html`<span class="badge ${state}">${state}</span>`;
const row = (label: string, text: string) => html`<div class="row"><b>${label}</b><pre>${text}</pre></div>`;
const fold = (label: string, body: Html | Html[]) =>
  html`<details class="more"><summary>${label}</summary>${body}</details>`;
const pretty = (value: unknown) => html`<pre>${JSON.stringify(value, null, 2)}</pre>`;
const headers = (all: Record<string, string>) =>
  Object.entries(all)
    .map(([name, value]) => `${name}: ${value}`)
    .join('\n');

function bar({ durationMs }: Trace, kind: string, span: Span): Html {
  const percent = (ms: number) => ((100 * ms) / Math.max(1, durationMs)).toFixed(2);
  const place = `left:${percent(span.startMs)}%;width:${percent(span.durationMs)}%`;
  return html`<span class="time">${say.time(span.durationMs)}</span><span class="bar"><i class="${kind}" style="${place}"></i></span>`;
}

function runHtml(trace: Trace, index: number): Html {
  const tools = trace.tools.map(
    ({ function: tool }) => html`${row(tool.name, tool.description)}${pretty(tool.parameters)}`,
  );
  return html`<details class="run" data-kind="${trace.kind}" data-run="${index}" open>
<summary><h2>${trace.id}</h2>${badge(trace.ended)}<span class="gist">${say.runFacts(trace)}</span></summary>
${trace.messages[0] && row('system', trace.messages[0].content ?? '')}
${trace.context !== null && row('context', JSON.stringify(trace.context))}
${fold(`declared tools (${trace.tools.length})`, tools)}
${trace.turns.map((turn) => turnHtml(trace, turn))}
${row(trace.ended === 'open' ? 'still' : 'ended', [trace.ended, trace.reason ?? trace.output].filter(Boolean).join(': '))}</details>`;
}

function turnHtml(trace: Trace, turn: TurnTrace): Html {
  const vetoed = [turn, ...turn.calls].some(({ hooks }) => hooks.some((hook) => hook.veto !== null));
  const gist = say.joined(say.tokens(turn.usage), say.turnGist(turn).slice(0, 300));
  return html`${turn.said !== null && row('user', turn.said)}
<details class="turn" ${(vetoed || trace.turns.length <= OPEN_TURNS) && 'open'}>
<summary><h3>turn ${turn.turn}</h3>${vetoed && badge('veto')}<span class="gist">${gist}</span>${bar(trace, 'whole', turn)}</summary>
${modelHtml(trace, turn.model)}${turn.hooks.map(hookHtml)}${turn.calls.map((call) => callHtml(trace, call))}</details>`;
}

function modelHtml(trace: Trace, model: ModelTrace): Html {
  const { wire, reply, context } = model;
  const onDemand = (label: string, params: string) =>
    html`<details class="more" data-context="${context}" data-params="${params}"><summary>${label}</summary></details>`;
  const wireHtml =
    wire &&
    html`${fold(`wire request: ${wire.request.method} ${wire.request.url}`, [
      row('attempt', String(model.attempt)),
      row('defaulted', wire.defaulted.join(', ') || 'nothing'),
      row('headers', headers(wire.request.headers)),
      onDemand('body', JSON.stringify(wire.request.params)),
    ])}${fold(`wire response: ${wire.response.status}`, [row('headers', headers(wire.response.headers)), row('body', wire.response.body)])}`;
  return html`<details class="model"><summary><span class="gist">${say.modelFacts(model)}</span>${bar(trace, 'thinking', model)}</summary>
${model.lastFailure !== null && row('last failure', model.lastFailure)}
${onDemand(`context (${say.count(context, 'message')})`, '')}${wireHtml}${reply && fold('reply', pretty(reply))}</details>`;
}

function hookHtml(hook: HookRecord): Html {
  const { verdict, text } = say.verdictOf(hook);
  return html`<div class="row hook ${verdict}"><b>${hook.when} hook</b><pre><em>${hook.by}</em> ${verdict}${text && `: ${text}`}</pre></div>`;
}

function callHtml(trace: Trace, call: CallTrace): Html {
  const hooks = (when: string) => call.hooks.filter((hook) => hook.when === when).map(hookHtml);
  const notable = call.status !== 'done' || call.hooks.some((hook) => hook.veto !== null);
  const args = JSON.stringify(call.args);
  return html`<details class="call" ${notable && 'open'}>
<summary><h4>${call.tool}</h4>${badge(call.status)}<code class="gist">${args.slice(0, 300)}</code>${bar(trace, call.status, call)}</summary>
${!same(call.asked, call.args) && row('asked for', JSON.stringify(call.asked))}${row('args', args)}
${hooks('pre')}${say.callEvents(call).map(([label, text]) => row(label, text))}${hooks('post')}
${call.result !== null && row('result', call.result)}${call.decisions.length > 0 && row('builds', say.buildsOf(call))}</details>`;
}
