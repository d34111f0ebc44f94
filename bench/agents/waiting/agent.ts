import { ask } from 'loop-veto';
import { benchAgent } from '../bench-agent.js';

export default benchAgent('waiting', {}, { name: 'ask', pre: () => ask('always') });
