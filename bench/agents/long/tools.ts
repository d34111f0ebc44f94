import { defineTools } from 'loop-veto/worker';
import agent from './agent.js';

export default defineTools(agent, { fetch_page: ({ bytes, page }) => `${page} `.padEnd(bytes, 'x') });
