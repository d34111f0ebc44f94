import { defineAgent } from 'loop-veto';
import { z } from 'zod';

export const tools = {
  fetch_page: { description: 'Fetch a page.', input: z.object({ bytes: z.number() }) },
  balance: { description: 'What is left.', input: z.object({ bytes: z.number() }), effect: 'read', output: z.number() },
} as const;

export default defineAgent({ name: 'bare', instructions: 'Be brief.', tools });
