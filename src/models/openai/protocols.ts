import { chat } from '../chat/index.js';
import { responses } from '../responses/index.js';

export const PROTOCOLS = { chat, responses };
