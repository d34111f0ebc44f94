// What the console's pages share. Every link and form is a bare query string, so the pages work under any path.
import { UsageError } from '../../basics/errors.js';
import { webUiUrl } from '../../client/web-ui.js';
import { type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import type { SignedIn } from './person.js';
import type { SentAnswers } from './sent-answers.js';

export const VIEWS = { approvals: 'Approvals', unknowns: 'Unknown writes', pauses: 'Pauses' } as const;
export type View = keyof typeof VIEWS;

/** One person's request for a page. */
export interface Visit extends SignedIn {
  ui: string | undefined;
  sent: SentAnswers;
  view: View;
  query: URLSearchParams;
}

export interface Page {
  title: string;
  content: Html;
  status?: number;
  /** Set while what the page says is about to change: the seconds after which it loads again. */
  refresh?: number | undefined;
}

/** What comes of a form: the address of a page that shows it carried out, or a page that says why it was not. */
export type Reply = string | Page;

type Fields = Record<string, string | number | null | undefined>;

const given = (fields: Fields) =>
  Object.entries(fields).flatMap(([name, value]): [string, string][] =>
    value === null || value === undefined || value === '' ? [] : [[name, String(value)]],
  );

export const href = (query: Fields): string => `?${new URLSearchParams(given(query))}`;

/** An address that keeps the search and the place in the list, so that the way back leads to them. */
export const within = ({ view, query }: Visit, fields: Fields = {}): string =>
  href({ view, q: query.get('q'), after: query.get('after'), ...fields });

/** `hidden` names the action and its subject. */
export function form(visit: Visit, hidden: Fields, content: Html): Html {
  const inputs = given(hidden).map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`);
  return html`<form method="post" action="${within(visit)}">${inputs}${content}</form>`;
}

export function required(fields: URLSearchParams, name: string): string {
  const value = fields.get(name);
  if (!value) throw new UsageError(`The form has no ${name}.`);
  return value;
}

/** `good` is only for what has really been carried out, and `open` for what is not settled. */
export type Tone = 'good' | 'bad' | 'open' | 'plain';

export const notice = (tone: Tone, text: string | Html): Html =>
  html`<div class="notice ${tone}" role="status">${text}</div>`;

export const alert = (text: string | Html): Html => html`<div class="notice bad" role="alert">${text}</div>`;

export const backLink = (visit: Visit): Html =>
  html`<p><a href="${within(visit)}">Back to ${VIEWS[visit.view].toLowerCase()}</a></p>`;

export const webUiLink = ({ ui, agents }: Visit, run: string): Html =>
  ui ? html` · <a href="${webUiUrl(ui, agents.temporal.options.namespace, run)}">Temporal Web UI</a>` : html``;

export const runLinks = (visit: Visit, run: string): Html =>
  html`<footer><a href="${href({ view: 'trace', run, from: visit.view })}">Trace of ${plain(run)}</a>${webUiLink(visit, run)}</footer>`;
