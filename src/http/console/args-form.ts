// A form made from a call's arguments. A field is named by its position, since a key may be any text.
import { UsageError } from '../../basics/errors.js';
import { asText, isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';
import { type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import type { EditProblem } from './edit-problems.js';
import { required } from './layout.js';

/** `schema` is the JSON Schema of this value, as far as it is known. */
type Field = { name: string; label: string; value: Json; schema: Json | undefined };

const ROOT = { name: 'arg', label: 'value' };

/** The fields of a list or an object. Any other value, and an empty list or object, is a field itself. */
function partsOf({ name, label, value, schema }: Field): Field[] {
  if (typeof value !== 'object' || value === null) return [];
  const { items, properties }: JsonObject = isObject(schema) ? schema : {};
  return Object.entries(value).map(([key, inner], index) => ({
    name: `${name}.${index}`,
    label: Array.isArray(value) ? `${label} ${index + 1}` : key,
    value: inner,
    schema: isObject(properties) ? properties[key] : items,
  }));
}

function control({ name, value, schema }: Field, text: string, isRefused: boolean): Html {
  const named = html`name="${name}" ${isRefused && html`aria-invalid="true" autofocus`}`;
  const listed = isObject(schema) && Array.isArray(schema.enum) ? schema.enum : [];
  const choices = typeof value === 'boolean' ? [true, false] : listed.filter((each) => typeof each === typeof value);
  if (choices.includes(value)) {
    const option = (each: string) => html`<option value="${each}" ${each === text && 'selected'}>${each}</option>`;
    return html`<select ${named}>${choices.map(asText).map(option)}</select>`;
  }
  if (typeof value === 'number') return html`<input ${named} type="number" step="any" required value="${text}">`;
  if (text.length < 60 && !/[\r\n]/.test(text)) return html`<input ${named} value="${text}">`;
  // A browser drops a line break that follows the opening tag, so the text's own first one needs another before it.
  return html`<textarea ${named} rows="4">\n${text}</textarea>`;
}

/** The form as it was refused, and why. */
type Draft = { form: URLSearchParams | undefined; problems: readonly EditProblem[] };

/** `path` is the field's place in the arguments that were sent, which lacked the removed items. */
function fieldHtml(field: Field, path: readonly (string | number)[], draft: Draft): Html {
  const { name, label, value, schema } = field;
  const isRemoved = (part: Field) => draft.form?.has(`${part.name}.remove`);
  const all = partsOf(field);
  const kept = all.filter((part) => !isRemoved(part));
  const parts = all.map((part) => {
    if (!Array.isArray(value)) return fieldHtml(part, [...path, part.label], draft);
    return html`${fieldHtml(part, [...path, kept.indexOf(part)], draft)}<label><input type="checkbox" name="${part.name}.remove" ${isRemoved(part) && 'checked'}> Remove ${plain(part.label)}</label>`;
  });
  const problems = draft.problems
    .filter((problem) => problem.path === path.join('.'))
    .map(({ text }) => html`<strong class="problem">${plain(text)}</strong>`);
  if (parts.length > 0) {
    const inner = html`${problems}${parts}`;
    return name === ROOT.name ? inner : html`<fieldset><legend>${plain(label)}</legend>${inner}</fieldset>`;
  }
  const hint = [isObject(schema) && schema.description, typeof value === 'object' && '(as JSON)'].filter(Boolean);
  const input = control(field, draft.form?.get(name) ?? asText(value), problems.length > 0);
  return html`<label>${plain(label)} <span class="soft">${hint.join(' ')}</span>${problems}${input}</label>`;
}

export const argsFields = (args: Json, schema: Json | undefined, draft: Draft): Html =>
  fieldHtml({ ...ROOT, value: args, schema }, [], draft);

/** A text as a browser sends it back: it rewrites line breaks, and the characters that HTML cannot hold. */
const roundTrip = (text: string) => text.replace(/\r\n?/g, '\n').replace(/[\0\p{Cs}]/gu, '\ufffd');

function read(field: Field, form: URLSearchParams): Json {
  const { name, label, value } = field;
  const parts = partsOf(field).filter((part) => !form.has(`${part.name}.remove`));
  if (Array.isArray(value) && value.length > 0) return parts.map((part) => read(part, form));
  if (parts.length > 0) return Object.fromEntries(parts.map((part) => [part.label, read(part, form)]));

  const typed = form.get(name);
  if (typed === null) throw new UsageError(`The form has no value for ${label}.`);
  if (roundTrip(typed) === roundTrip(asText(value))) return value;
  if (typeof value === 'string') return roundTrip(typed);
  const edited = typeof value === 'number' ? Number(typed.trim() || Number.NaN) : parseJson(typed);
  if (typeof edited === 'number' ? Number.isFinite(edited) : edited !== undefined) return edited ?? null;
  throw new UsageError(`${label} must be ${typeof value === 'number' ? 'a number' : 'JSON, with text in quotes'}.`);
}

/** The arguments as the form has them. A value that was not touched stays exactly as it was. */
export function editedArgs(form: URLSearchParams): Json {
  const args = parseJson(required(form, 'args'));
  if (args === undefined) throw new UsageError("The form's arguments are not JSON.");
  return read({ ...ROOT, value: args, schema: undefined }, form);
}
