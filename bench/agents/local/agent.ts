import { benchAgent } from '../bench-agent.js';

export default benchAgent('local', { effect: 'read', local: true });
