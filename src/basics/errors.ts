import type { z } from 'zod';

/** The refusals that a server has to tell apart. `busy` may pass, and the others will not. */
export type UsageCode = 'not_found' | 'closed' | 'too_large' | 'busy' | 'other_context' | 'forbidden' | 'stale';

/** Something that the caller gave is wrong. The message names the cause and the fix. */
export class UsageError extends Error {
  override name = 'UsageError';
  readonly code: UsageCode | undefined;

  constructor(message?: string, options?: ErrorOptions & { code?: UsageCode | undefined }) {
    super(message, options);
    this.code = options?.code;
  }
}

/** Never throws, whatever was thrown. */
export function messageOf(error: unknown): string {
  try {
    return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
  } catch {
    return 'a value that has no text';
  }
}

/** What is wrong with a value, in one line that says where and what would fit. */
export const describeIssues = ({ issues }: { issues: readonly z.core.$ZodIssue[] }): string =>
  issues
    .slice(0, 10)
    .map((issue) => (issue.path.length > 0 ? `${issue.path.map(String).join('.')}: ` : '') + explain(issue))
    .join('; ');

/** For a union or a record's key, zod's own message is only "Invalid input", and the reasons are nested. */
function explain(issue: z.core.$ZodIssue): string {
  if (issue.code === 'invalid_key') return `${issue.message} (${describeIssues(issue)})`;
  if (issue.code !== 'invalid_union' || issue.errors.length === 0 || issue.message !== 'Invalid input') {
    return issue.message;
  }
  const options = issue.errors.map((issues) => `(${describeIssues({ issues }).replaceAll('Invalid input: ', '')})`);
  return `fits none of the options: ${[...new Set(options)].join(' or ')}`;
}

/** For the `default` of a switch, which then does not compile until it has a case for every kind. */
export function unhandled(value: never): never {
  throw new TypeError(`There is no case for ${JSON.stringify(value)}`);
}
