import { defineTools } from 'loop-veto/worker';
import agent from './agent.js';
import { createBackend } from './backend.js';

export default defineTools(agent, createBackend());
