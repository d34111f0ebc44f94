// Who is signed in, and which runs they can reach. The pages get no client but the one that is made here.
import { z } from 'zod';
import { describeIssues, UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';

export interface ConsolePerson {
  /** It is recorded as `by`. Name a person as a run's `user` does, or they could approve their own request. */
  name: string;
  /** The roles in which they answer requests. Default: none. */
  roles?: readonly string[] | null | undefined;
  /** They see this tenant's runs, or with `'*'` all. Default: the runs that have no tenant. */
  tenant?: string | null | undefined;
}

export interface SignedIn {
  agents: AgentClient;
  name: string;
  roles: string[];
}

export const ALL_TENANTS = '*';

const authority = z.object({ roles: z.array(z.string()).nullish(), tenant: z.string().min(1).nullish() });

/** Gives undefined for nobody. Roles or a tenant that cannot be read are the app's mistake, and throw. */
export function signIn(agents: AgentClient, person: ConsolePerson | null | undefined): SignedIn | undefined {
  if (typeof person?.name !== 'string' || !person.name.trim()) return undefined;
  const { data, error } = authority.safeParse(person);
  if (error) throw new UsageError(`What consoleHandler's \`authorize\` gave is not valid: ${describeIssues(error)}`);
  const scoped = data.tenant === ALL_TENANTS ? agents : agents.forTenant(data.tenant ?? null);
  return { agents: scoped, name: person.name.trim(), roles: data.roles ?? [] };
}
