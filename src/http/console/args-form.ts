// A form made from a call's arguments. A field is named by its position, since a key may be any text.
import { UsageError } from '../../basics/errors.js';
import { asText, isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';
import { type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';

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

function control({ name, value, schema }: Field, text: string): Html {
  const listed = isObject(schema) && Array.isArray(schema.enum) ? schema.enum : [];
  const choices = typeof value === 'boolean' ? [true, false] : listed.filter((each) => typeof each === typeof value);
  if (choices.includes(value)) {
    const option = (each: string) => html`<option value="${each}" ${each === text && 'selected'}>${each}</option>`;
    return html`<select name="${name}">${choices.map(asText).map(option)}</select>`;
  }
  if (typeof value === 'number') return html`<input name="${name}" type="number" step="any" required value="${text}">`;
  if (text.length < 60 && !/[\r\n]/.test(text)) return html`<input name="${name}" value="${text}">`;
  // A browser drops a line break that follows the opening tag, so the text's own first one needs another before it.
  return html`<textarea name="${name}" rows="4">\n${text}</textarea>`;
}

function fieldHtml(field: Field, draft: URLSearchParams | undefined): Html {
  const { name, label, value, schema } = field;
  const removable = (part: Field) =>
    html`<label><input type="checkbox" name="${part.name}.remove" ${draft?.has(`${part.name}.remove`) && 'checked'}> Remove ${plain(part.label)}</label>`;
  const parts = partsOf(field).map((part) => html`${fieldHtml(part, draft)}${Array.isArray(value) && removable(part)}`);
  if (parts.length > 0) {
    return name === ROOT.name ? html`${parts}` : html`<fieldset><legend>${plain(label)}</legend>${parts}</fieldset>`;
  }
  const hint = [isObject(schema) && schema.description, typeof value === 'object' && '(as JSON)'].filter(Boolean);
  return html`<label>${plain(label)} <span class="soft">${hint.join(' ')}</span>${control(field, draft?.get(name) ?? asText(value))}</label>`;
}

export const argsFields = (args: Json, schema: Json | undefined, draft: URLSearchParams | undefined): Html =>
  fieldHtml({ ...ROOT, value: args, schema }, draft);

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
export const editedArgs = (args: Json, form: URLSearchParams): Json =>
  read({ ...ROOT, value: args, schema: undefined }, form);
