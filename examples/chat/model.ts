// Stands in for a model, so that the example needs no key. It refunds in full any order that a message names.
// For a real one, export `liveModel({ model: '…' })` instead.
import { type Model, type ModelRequest, type ScriptedReply, scriptedModel } from 'loop-veto/worker';

const HELP =
  'I can refund an order in full. Tell me its number: A-1001 is your kettle, A-1002 is your espresso machine, ' +
  'which is dear enough to need approval, you paid A-1004 and A-1005 by transfer, and B-2001 belongs to somebody else.';

function outcomeOf(orderId: string | undefined, result: string): string {
  if (result.includes('"paidCents"')) return `Order ${orderId} has been refunded already.`;
  if (/refundId.*card/.test(result)) {
    return `Your refund for ${orderId} is on its way. It should reach your card in three to five working days.`;
  }
  if (result.includes('refundId')) return `The bank has paid your refund for ${orderId}.`;
  if (result.includes('has begun')) return `I have asked the bank to pay ${orderId}, and will tell you when it has.`;
  if (/already waiting|has not run yet/.test(result))
    return `Your refund for ${orderId} is still waiting for approval.`;
  if (/denied by c-\d|withdr/.test(result)) return `All right, I will not refund ${orderId}.`;
  if (result.includes('denied by')) return `I am sorry, but a colleague has declined your refund for ${orderId}.`;
  return `I am sorry, but I cannot refund order ${orderId}.`;
}

function refundOf(result: string) {
  const [, orderId, paid, refunded] =
    /"orderId":"([^"]+)".*"paidCents":(\d+).*"refundedCents":(\d+)/.exec(result) ?? [];
  const cents = Number(paid) - Number(refunded);
  return cents > 0
    ? { tool: result.includes('by transfer') ? 'refund_to_bank' : 'refund', args: { orderId, cents } }
    : [];
}

function replyTo({ messages }: Awaited<ReturnType<ModelRequest['transcript']>>): ScriptedReply {
  const at = messages.findLastIndex(({ role }) => role === 'assistant');
  const news = messages.slice(at + 1);
  const last = news.at(-1);
  const ordersIn = (text: string) => [...new Set(text.toUpperCase().match(/\b[A-Z]-\d{4}/g))];
  if (last?.role === 'user' && !last.content.startsWith('This is a notice from the system')) {
    const calls = ordersIn(last.content).map((orderId) => ({ tool: 'look_up_order', args: { orderId } }));
    return calls.length > 0
      ? { text: `Let me look ${calls.length > 1 ? 'those orders' : 'that order'} up.`, calls }
      : HELP;
  }
  const calls = news.flatMap(({ content }) => refundOf(content ?? ''));
  if (calls.length > 0) return { calls };
  // Results come in the order of their calls. An outcome that comes later is a notice, with the call in it.
  const asked = ordersIn(JSON.stringify(messages[at]));
  const outcomes = news.map(({ role, content }, index) =>
    outcomeOf(role === 'tool' ? asked[index] : ordersIn(content ?? '')[0], content ?? ''),
  );
  return outcomes.join(' ');
}

export default {
  scripted: true,
  timeoutMs: 60_000,
  attempts: 12,
  async complete(request) {
    // A script gives its nth reply on turn n.
    const script = Array(request.turn).fill(replyTo(await request.transcript()));
    return scriptedModel(script, { wordDelay: 120 }).complete(request);
  },
} satisfies Model;
