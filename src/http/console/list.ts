// A list that can be searched and paged. It holds links and no answer, so no click in it can decide anything.
import type { Unreadable } from '../../history/unreadable.js';
import { type Html, html } from '../../trace/html.js';
import { oneLine } from '../../trace/terminal.js';
import { count, joined } from '../../trace/wording.js';
import { href, type Tone, type Visit, within } from './layout.js';
import { gistOf, leavesOf, type Owned, terms, titleOf } from './values.js';

type Item = Owned & { id: string };

export interface List<Each extends Item> {
  all: readonly Each[];
  unreadable: readonly Unreadable[];
  summary: string;
  /** The time that orders the list, in ISO 8601. */
  timeOf(item: Each): string;
  row(item: Each): { link: string; badge: string; note?: string };
}

const PAGE_SIZE = 20;
const UNREADABLE_SHOWN = 10;

function matches({ id, tool, args, user, tenant, context }: Item, words: readonly string[]): boolean {
  const text = [id, tool, args, user, tenant, context].flatMap(leavesOf).join('\n').toLowerCase();
  return words.every((word) => text.includes(word));
}

export function list<Each extends Item>(visit: Visit, { all, unreadable, summary, timeOf, row }: List<Each>): Html {
  const search = visit.query.get('q')?.trim() ?? '';
  const words = search.toLowerCase().split(/\s+/);
  const placeOf = (item: Each) => `${timeOf(item)} ${item.id}`;
  const found = all
    .filter((item) => !search || matches(item, words))
    .map((item) => ({ item, place: placeOf(item) }))
    .sort((a, b) => (a.place < b.place ? -1 : 1));
  // A page begins after the last item of the one before. By number, it would skip an item for each that was answered.
  const after = visit.query.get('after') ?? '';
  const rest = found.filter(({ place }) => place > after);
  const shown = rest.slice(0, PAGE_SIZE);
  const earlier = found.length - rest.length;

  const rows = shown.map(({ item }) => {
    const { link, badge, note } = row(item);
    const tenant = visit.agents.tenant === undefined && item.tenant && `Tenant ${oneLine(item.tenant, 60)}`;
    const notes = joined(tenant, note);
    return html`<li><div class="line"><h2><a href="${link}">${titleOf(item)}</a></h2><span class="badge">${badge}</span></div>
<div>${gistOf(item.args)}</div>${notes && html`<div class="soft">${notes}</div>`}</li>`;
  });
  const first = earlier > 0 && html`<a href="${within(visit, { after: null })}">First page (${earlier} earlier)</a>`;
  const next =
    rest.length > shown.length &&
    html`<a href="${within(visit, { after: shown.at(-1)?.place })}">Next page (${rest.length - shown.length} more)</a>`;
  const matching = html` ${found.length} found. <a href="${href({ view: visit.view })}">Show all</a>`;
  return html`<form role="search"><input type="hidden" name="view" value="${visit.view}">
<input type="search" name="q" value="${search}" aria-label="Search" placeholder="Customer, tool or arguments" autocapitalize="none"><button>Search</button></form>
${unreadableNotice(unreadable)}<p class="soft">${summary}${search && matching}</p>
${rows.length > 0 && html`<ul class="card rows" aria-label="Waiting">${rows}</ul>`}${(first || next) && html`<nav class="pager" aria-label="Pages">${first}${next}</nav>`}`;
}

function unreadableNotice(all: readonly Unreadable[]): Html {
  if (all.length === 0) return html``;
  const shown = all.slice(0, UNREADABLE_SHOWN).map(({ id, reason }) => [id, reason] as const);
  return html`<details class="card"><summary>This list may be incomplete: ${count(all.length, 'item')} could not be read.</summary>${terms(shown)}</details>`;
}

export type Recent = { link: string; title: string; tone: Tone; text: string };

/** A list, with the person's recent answers beside it or, on a narrow screen, above it. */
export function withRecent(listed: Html, recent: readonly Recent[]): Html {
  if (recent.length === 0) return listed;
  const rows = recent.map(
    ({ link, title, tone, text }) => html`<li class="${tone}"><a href="${link}">${title}</a><div>${text}</div></li>`,
  );
  return html`<div class="beside"><div>${listed}</div><aside aria-label="Your recent answers"><h2>Your recent answers</h2><ul class="card rows">${rows}</ul></aside></div>`;
}
