/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text that a terminal shows and does not obey. Line feeds and tabs stay. */
export const plain = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(UNSAFE, (found) => (found === '\n' || found === '\t' ? found : escaped(found)));

/** As `plain`, on one line of at most `width` characters. */
export function oneLine(text: string, width = 200): string {
  const shown = text.length > width ? `${text.slice(0, width).replace(/[\ud800-\udbff]$/, '')}...` : text;
  return plain(shown).replaceAll('\n', '\\n').replaceAll('\t', ' ');
}
