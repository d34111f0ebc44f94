import { oneAtATime } from 'loop-veto';
import { benchAgent } from '../bench-agent.js';

export default benchAgent(
  'locked',
  {},
  oneAtATime({ name: 'turns', tool: 'fetch_page', key: (args) => String(args.bytes) }),
);
