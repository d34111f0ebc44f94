import { note, veto } from 'loop-veto';
import type { Rule } from '../tool-schemas.js';
import { customerText, reservationOf, WORDS } from './facts.js';

export const general: Rule[] = [
  // Before a booking is made or changed, the agent gives the details and the customer agrees to them.
  {
    name: 'customer_agrees_first',
    pre({ tool }, { messages }) {
      if (tool !== 'book_reservation' && !tool.startsWith('update_')) return;
      const last = messages.findLastIndex(({ role }) => role === 'user');
      const wasTold = messages.slice(0, Math.max(0, last)).some(({ role }) => role === 'assistant');
      if (!wasTold || !WORDS.consent.test(messages[last]?.text ?? '')) {
        return veto('list the details, and wait for the customer to say yes');
      }
    },
  },

  // The agent first gets the customer's user id, and so acts only on that customer's account and reservations.
  {
    name: 'user_id_first',
    pre(call, run) {
      if (call.tool === 'get_user_details' || call.tool === 'get_reservation_details') return;
      const { args } = call;
      if (!('user_id' in args || 'reservation_id' in args)) return;
      const owner = 'user_id' in args ? args.user_id : reservationOf(run, args.reservation_id).user_id;
      if (!customerText(run).toLowerCase().split(/\W+/).includes(owner.toLowerCase())) {
        return veto('ask the customer for their user id, and act only for that user');
      }
    },
  },

  // A reply is either one call or words for the customer. To break this harms no booking, so it is only noted.
  {
    name: 'one_thing_at_a_time',
    reply({ text, calls }) {
      if (calls.length + (text.trim() ? 1 : 0) > 1) return note('a reply should be one call, or text with no call');
    },
  },
];
