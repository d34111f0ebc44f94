// What the console's pages share. Every link and form is a bare query string, so the pages work under any path.
import { asText, isObject, type Json } from '../../basics/json.js';
import type { AgentClient } from '../../client/agent-client.js';
import { webUiUrl } from '../../client/web-ui.js';
import type { Unreadable } from '../../history/unreadable.js';
import { type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';

export const VIEWS = { approvals: 'Approvals', unknowns: 'Unknown writes' } as const;
export type View = keyof typeof VIEWS;

/** One person's request for a page. */
export interface Visit {
  agents: AgentClient;
  ui: string | undefined;
  name: string;
  view: View;
  /** From 1. */
  page: number;
  /** The form that was just refused, so that what the person typed is not lost. */
  draft?: URLSearchParams | undefined;
}

/** A page's own part, the agents that it mentions, and what it had to leave out. */
export interface Listing {
  content: Html;
  agents: string[];
  unreadable: Unreadable[];
}

const PAGE_SIZE = 10;

export const href = (query: Record<string, string | number>): string =>
  `?${new URLSearchParams(Object.entries(query).map(([name, value]): [string, string] => [name, String(value)]))}`;

/** The items of the page that was asked for, or of the last page if the list has become shorter. */
export function paged<Item>({ view, page: wanted }: Visit, all: readonly Item[]): { items: Item[]; pager: Html } {
  const last = Math.max(1, Math.ceil(all.length / PAGE_SIZE));
  const page = Math.min(wanted, last);
  const link = (to: number, text: string) =>
    to >= 1 && to <= last && html`<a href="${href({ view, page: to })}">${text}</a>`;
  const pager = html`<nav class="pager" aria-label="Pages">${link(page - 1, 'Previous page')}<span>Page ${page} of ${last}</span>${link(page + 1, 'Next page')}</nav>`;
  return { items: all.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), pager: last > 1 ? pager : html`` };
}

/** A form that comes back to the same page. `hidden` names the action and its subject. */
export function form({ view, page }: Visit, hidden: Record<string, string>, content: Html): Html {
  const inputs = Object.entries(hidden).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`,
  );
  return html`<form method="post" action="${href({ view, page })}">${inputs}${content}</form>`;
}

/** Characters that reorder text are written out, so that a person reads a value as the tool will get it. */
export const terms = (entries: readonly (readonly [string, Json])[]): Html =>
  html`<dl>${entries.map(([name, value]) => html`<dt>${plain(name)}</dt><dd>${plain(asText(value))}</dd>`)}</dl>`;

export function unreadableNotice(all: readonly Unreadable[]): Html {
  if (all.length === 0) return html``;
  const shown = all.slice(0, PAGE_SIZE).map(({ id, reason }) => [id, reason] as const);
  return html`<details class="card"><summary>This list may be incomplete: ${count(all.length, 'item')} could not be read.</summary>${terms(shown)}</details>`;
}

export const values = (value: Json): Html => terms(isObject(value) ? Object.entries(value) : [['value', value]]);

export const webUiLink = ({ ui, agents }: Visit, run: string): Html =>
  ui ? html` · <a href="${webUiUrl(ui, agents.temporal.options.namespace, run)}">Temporal Web UI</a>` : html``;

export const runLinks = (visit: Visit, run: string): Html =>
  html`<footer><a href="${href({ view: 'trace', run, from: visit.view })}">Trace of ${plain(run)}</a>${webUiLink(visit, run)}</footer>`;
