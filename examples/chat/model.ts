// Stands in for a model, so that the example needs no key. It refunds in full any order that a message names.
// For a real one, export `liveModel({ model: '…' })` instead.
import { type Model, type ModelRequest, type ScriptedReply, scriptedModel } from 'loop-veto/worker';

const HELP =
  'I can refund an order in full. Tell me its number: A-1001 is your kettle, A-1002 is your espresso machine, ' +
  'which is dear enough to need approval, and B-2001 belongs to somebody else.';

function outcomeOf(orderId: string | undefined, result: string): string {
  if (result.includes('refundId')) {
    return `Your refund for ${orderId} is on its way. It should reach your card in three to five working days.`;
  }
  if (result.includes('already waiting'))
    return `Your refund for ${orderId} is still waiting for a colleague's approval.`;
  if (result.includes('denied by')) return `I am sorry, but a colleague has declined your refund for ${orderId}.`;
  return `I am sorry, but I cannot refund order ${orderId}.`;
}

function replyTo({ messages }: Awaited<ReturnType<ModelRequest['transcript']>>): ScriptedReply {
  const last = messages.at(-1);
  const text = last?.content ?? '';
  const paid = /"orderId":"([^"]+)".*"paidCents":(\d+).*"refundedCents":(\d+)/.exec(text);
  if (paid) {
    const cents = Number(paid[2]) - Number(paid[3]);
    return cents > 0
      ? { calls: [{ tool: 'refund', args: { orderId: paid[1], cents } }] }
      : `Order ${paid[1]} has been refunded already.`;
  }
  // The outcome of an approval that came after later messages reaches the model as a message, with the call in it.
  const late = /^This is a notice from the system.*?"orderId":"([^"]+)"/.exec(text)?.[1];
  if (late || last?.role === 'tool') {
    const asked = messages.findLast((message) => message.role === 'assistant' && message.tool_calls);
    return outcomeOf(late ?? /orderId\W+([A-Z]-\d+)/.exec(JSON.stringify(asked))?.[1], text);
  }
  const orderId = /\b[A-Z]-\d+/.exec(text.toUpperCase())?.[0];
  return orderId ? { text: 'Let me look that order up.', calls: [{ tool: 'look_up_order', args: { orderId } }] } : HELP;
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
