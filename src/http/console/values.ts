// Arguments, contexts and times, as a person reads them.
import { asText, isObject, type Json } from '../../basics/json.js';
import { type Html, html } from '../../trace/html.js';
import { oneLine, plain } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';

type Entry = readonly [string, Json];

/** A call that is, or was, somebody's. */
export interface Owned {
  run: string;
  tool: string;
  args: Json;
  user?: string | undefined;
  tenant?: string | undefined;
  context?: Json | undefined;
}

function entriesOf(value: Json): Entry[] {
  if (Array.isArray(value)) return value.map((item, index) => [`${index + 1}.`, item]);
  return isObject(value) ? Object.entries(value) : [];
}

/** Characters that reorder text are written out, so that a person reads a value as the tool will get it. */
export function terms(entries: readonly Entry[]): Html {
  const term = ([name, value]: Entry) => {
    const parts = entriesOf(value);
    return parts.length > 0
      ? html`<dt class="nested">${plain(name)}</dt><dd class="nested">${terms(parts)}</dd>`
      : html`<dt>${plain(name)}</dt><dd>${plain(asText(value))}</dd>`;
  };
  return html`<dl>${entries.map(term)}</dl>`;
}

export const values = (value: Json): Html => terms(isObject(value) ? Object.entries(value) : [['value', value]]);

/** The texts and numbers in a value, however deep. */
export const leavesOf = (value: Json | undefined): string[] =>
  typeof value === 'object' ? Object.values(value ?? {}).flatMap(leavesOf) : value === undefined ? [] : [String(value)];

const brief = (text: string, width: number) => oneLine(text.replace(/\s+/g, ' ').trim(), width);

/** As many of the arguments as fit in a line or two of a list. */
export function gistOf(args: Json): string {
  const parts = entriesOf(args).map(([name, value]) => `${name}: ${leavesOf(value).join(', ')}`);
  return brief(parts.join(' · '), 140);
}

/** A run that names no user is known by its context, or else by its id. The first argument tells its calls apart. */
export function titleOf({ tool, args, user, context, run }: Owned): string {
  const [first] = leavesOf(args);
  const what = first ? `${tool} (${brief(first, 30)})` : tool;
  const whose = user ?? leavesOf(context).slice(0, 2).join(', ');
  return whose ? `${what} for ${brief(whose, 60)}` : `${what} in ${brief(run, 60)}`;
}

export function owner({ user, tenant, context = null }: Owned): Html {
  const named = Object.entries({ User: user, Tenant: tenant }).flatMap(([name, value]): Entry[] =>
    value === undefined ? [] : [[name, value]],
  );
  return html`${named.length > 0 && html`<h2>Whose it is</h2>${terms(named)}`}${context !== null && html`<h2>Context</h2>${values(context)}`}`;
}

/** Rounded down, so that nobody counts on time that they do not have. */
export function timeLeft(deadline: string): string {
  const minutes = Math.floor((Date.parse(deadline) - Date.now()) / 60_000);
  if (minutes < 1) return minutes < 0 ? 'Out of time' : 'Under a minute left';
  const hours = Math.floor(minutes / 60);
  const [days, rest] = [Math.floor(hours / 24), hours % 24];
  const parts =
    days > 0
      ? [count(days, 'day'), rest > 0 && `${rest} h`]
      : [hours > 0 && `${hours} h`, minutes % 60 > 0 && `${minutes % 60} min`];
  return `${parts.filter(Boolean).join(' ')} left`;
}
