import { z } from 'zod';

export const NAME = /^[a-zA-Z][\w-]{0,63}$/;
export const NAME_RULE = 'a letter, then up to 63 letters, digits, _ or -';

/** The name of an agent, a sub-agent or a tool. */
export const legalName = z.string().regex(NAME, `must be ${NAME_RULE}`);

/** An export of `model.ts`, or a name for the agent's provider. */
export const modelName = z.string().min(1).max(500);
