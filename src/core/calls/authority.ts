// Who may answer a request. The application says who somebody is, and the run enforces what they may do.
import type { Person } from '../../format/facts.js';
import type { ApprovalRequest, Authority } from '../../format/terms.js';

const plainName = (name: string) => name.normalize('NFKC').trim().toLowerCase();

/** `Ann` and `ann ` are one person. */
export const isSamePerson = (one: string, other: string | undefined): boolean =>
  other !== undefined && plainName(one) === plainName(other);

const anyOf = (roles: readonly string[]) => `the role ${roles.join(' or ')}`;

/** Who may approve, in words. Undefined if one person is enough, and needs no role. */
export function describeAuthority({ from, count = 1 }: Authority): string | undefined {
  if (from === 'user') return 'the user';
  const people = count > 1 ? `${count} people` : 'somebody';
  return from ? `${people} with ${anyOf(from)}` : count > 1 ? people : undefined;
}

/** Undefined if this person may give this answer. */
export function whyForbidden(
  { from, user, approvedBy = [] }: Pick<ApprovalRequest, 'from' | 'user' | 'approvedBy'>,
  { by, roles = [] }: Person,
  answer: 'approve' | 'deny',
): string | undefined {
  if (isSamePerson(by, user))
    return answer === 'deny' || from === 'user' ? undefined : `${by} made this request, and so cannot approve it.`;
  if (from === 'user') return 'Only the user for whom the run acts can answer this request.';
  if (from && !from.some((role) => roles.includes(role)))
    return `This request needs ${anyOf(from)}, which ${by} lacks.`;
  const isCounted = answer === 'approve' && approvedBy.some((name) => isSamePerson(by, name));
  return isCounted ? `${by} has approved this request already, and it needs somebody else.` : undefined;
}
