import type { z } from 'zod';

/** Something that the caller gave is wrong. The message names the cause and the fix. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** Never throws, whatever was thrown. */
export function messageOf(error: unknown): string {
  try {
    return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
  } catch {
    return 'a value that has no text';
  }
}

export const describeIssues = (error: z.ZodError): string =>
  error.issues
    .slice(0, 10)
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message))
    .join('; ');
