/** Markup that is safe to insert. Only `html` and `raw` make it. */
export interface Html {
  readonly text: string;
}

type Part = Html | readonly Html[] | string | number | false | null | undefined;

export const raw = (text: string): Html => ({ text });

function render(part: Part): string {
  if (part === false || part === null || part === undefined) return '';
  if (typeof part !== 'object') return String(part).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
  return 'text' in part ? part.text : part.map(render).join('');
}

/** A template that escapes every value which is not itself markup. */
export const html = (strings: TemplateStringsArray, ...parts: Part[]): Html =>
  raw(strings.reduce((all, string, index) => all + render(parts[index - 1]) + string));
