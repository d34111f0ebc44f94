// The run refuses an edit in its schema's words, which are a programmer's. An approver gets them in plain ones.

/** `path` names the argument as the schema does, such as `items.0.price`. It is empty for the arguments as a whole. */
export type EditProblem = { path: string; text: string };

const REFUSED = 'The edited arguments are not valid: ';
const BOUNDS: Record<string, string> = { '>': 'more than', '>=': 'at least', '<': 'less than', '<=': 'at most' };
const KINDS: Record<string, string> = {
  int: 'a whole number',
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
  array: 'a list',
};

/** A message that the schema's author wrote is kept as it is. */
function inPlainWords(message: string): string {
  const [, verb, sign = '', bound] = /^Too (?:small|big): expected \w+ to (be|have) ([<>]=?)(.+)$/.exec(message) ?? [];
  if (verb) return `It must ${verb} ${BOUNDS[sign]} ${bound}.`;
  const kind = /^Invalid input: expected (\w+), received/.exec(message)?.[1];
  if (kind && KINDS[kind]) return `It must be ${KINDS[kind]}.`;
  const options = /^Invalid option: expected one of (.+)$/.exec(message)?.[1];
  if (options) return `It must be ${options.replaceAll('|', ' or ')}.`;
  const rule = /^Invalid \w+: (must (?!match pattern).+)$/.exec(message)?.[1];
  if (rule) return `It ${rule}.`;
  if (/^(Invalid (input|string)\b|fits none of the options)/.test(message)) return 'The tool does not take this value.';
  return message.replace(/\.?$/, '.');
}

/** Empty if the refusal is about something else than the edited values. */
export function editProblems(refusal: string): EditProblem[] {
  if (!refusal.startsWith(REFUSED)) return [];
  return refusal
    .slice(REFUSED.length)
    .split(/; (?![^()]*\))/)
    .map((issue) => {
      const [, path = '', message = issue] = /^(?!Too |Invalid |fits none)([^:]+): (.*)$/s.exec(issue) ?? [];
      return { path, text: inPlainWords(message) };
    });
}

/** A list's items are counted from 1, as the form counts them. */
export const problemText = ({ path, text }: EditProblem): string =>
  path
    ? `${path.replace(/\.(\d+)(?=\.|$)/g, (_, index) => ` ${Number(index) + 1}`).replaceAll('.', ', ')}: ${text}`
    : text;
