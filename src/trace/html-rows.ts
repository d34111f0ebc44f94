// The small parts of the trace page.
import type { HookRecord } from '../format/facts.js';
import { dateOf, type Html, html } from './html.js';
import { masks } from './html-calls.js';
import type { CallPart, Part } from './outline.js';
import type { CallTrace, Span, Trace } from './types.js';
import * as say from './wording.js';

/** A run as it is being drawn. `vetoes` gives each veto, in order, with its anchor and the words of the link to it. */
export interface RunPage {
  trace: Trace;
  vetoes: Map<HookRecord, { id: string; label: string; next: string | null }>;
}

export const badge = (state: string): Html => html`<span class="badge ${state}">${state}</span>`;

const clock = (at?: string) => at && html`<time class="time" title="${dateOf(at)}">${at.slice(11, 19)}</time>`;

export const HOLD_REFUSED = 'hold refused';

export const row = (label: string, text: string, at?: string): Html =>
  html`<div class="row${['approval', 'hold', HOLD_REFUSED].includes(label) && ` ${label}`}"><b>${label}</b><pre>${text}</pre>${clock(at)}</div>`;

export const fold = (label: string, body: Html | Html[]): Html =>
  html`<details class="more"><summary>${label}</summary>${body}</details>`;

export const pretty = (value: unknown): Html => html`<pre>${JSON.stringify(value, null, 2)}</pre>`;

export function bar({ durationMs }: Trace, kind: string, span: Span): Html {
  const percent = (ms: number) => ((100 * ms) / Math.max(1, durationMs)).toFixed(2);
  const place = `left:${percent(span.startMs)}%;width:${percent(span.durationMs)}%`;
  return html`<span class="time">${say.time(span.durationMs)}</span><span class="bar"><i class="${kind}" style="${place}"></i></span>`;
}

export function hookRow({ vetoes }: RunPage, hook: HookRecord, at?: string): Html {
  const { verdict, text } = say.verdictOf(hook);
  const veto = vetoes.get(hook);
  const said = text !== '' && !(masks(hook) && hook.replacement === null) && `: ${text}`;
  const next = veto?.next && html` <a href="#${veto.next}">next veto</a>`;
  return html`<div class="row hook ${verdict}"${veto && html` id="${veto.id}"`}><b>${hook.when} hook</b><pre><em>${hook.by}</em> ${verdict}${said}${next}</pre>${clock(at)}</div>`;
}

/** What was looked up for a message or a reply, and then what its hooks said. */
export const judgement = (run: RunPage, { lookups, hooks }: Pick<CallTrace, 'lookups' | 'hooks'>): Html[] => [
  ...lookups.map((lookup) => row('look-up', say.lookupFacts(lookup))),
  ...hooks.map((hook) => hookRow(run, hook)),
];

/** The badges that tell, while a call is folded, what was done about it. */
export function marksOf({
  hooks,
  approvals = [],
  holds = [],
}: Pick<CallTrace, 'hooks'> & Partial<CallTrace>): string[] {
  const marks = {
    approval: approvals.length > 0,
    hold: holds.some(({ receipt }) => receipt.outcome === 'granted'),
    [HOLD_REFUSED]: holds.some(({ receipt }) => receipt.outcome !== 'granted'),
    masked: hooks.some(masks),
    withheld: hooks.some(({ when, veto }) => when === 'post' && veto !== null),
  };
  return Object.entries(marks).flatMap(([mark, applies]) => (applies ? [mark] : []));
}

/** `run` is the run's position on the page, which keeps its anchors apart from those of the others. */
export function findVetoes(outline: Part[], turns: number, run: number): RunPage['vetoes'] {
  const at = (place: string, { hooks }: { hooks: HookRecord[] }) =>
    hooks.filter(({ veto }) => veto !== null).map((hook) => ({ hook, label: `${place}, by ${hook.by}` }));
  const vetoesIn = (parts: Part[]): { hook: HookRecord; label: string }[] =>
    parts.flatMap((part) => {
      if ('prompt' in part) {
        const { prompt } = part;
        return at(`${prompt.afterTurns < turns ? `before turn ${prompt.turn}` : 'at the end'}: a message`, prompt);
      }
      if (!('turn' in part)) return [];
      const place = `turn ${part.turn.turn}`;
      const ofCall = (each: CallPart) =>
        'parts' in each ? vetoesIn(each.parts) : at(`${place}: ${each.call.tool}`, each.call);
      return [...at(`${place}: the reply`, part.turn), ...part.calls.flatMap(ofCall)];
    });
  const found = vetoesIn(outline);
  const idOf = (index: number) => `veto-${run + 1}-${index + 1}`;
  return new Map(
    found.map(({ hook, label }, index) => [
      hook,
      { id: idOf(index), label, next: index + 1 < found.length ? idOf(index + 1) : null },
    ]),
  );
}
