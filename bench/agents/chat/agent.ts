import { benchAgent } from '../bench-agent.js';

export default benchAgent('chat', { effect: 'read' });
