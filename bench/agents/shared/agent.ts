import { reserve } from 'loop-veto';
import { benchAgent } from '../bench-agent.js';

const claim = { key: 'everyone', amount: 1, max: 1e9, window: '1h' } as const;

export default benchAgent('shared', {}, { name: 'hot', pre: () => reserve(claim) });
