// Stands in for a model, so that the example needs no key. Any model of the AI SDK can take its place.
import { MockLanguageModelV3 } from 'ai/test';

const CALLS = [
  ['look_up_order', { orderId: 'A-1001' }],
  ['refund', { orderId: 'A-1001', cents: 4900 }],
  ['look_up_order', { orderId: 'B-2001' }],
  ['refund', { orderId: 'B-2001', cents: 8900 }],
  ['look_up_order', { orderId: 'A-1002' }],
  ['refund', { orderId: 'A-1002', cents: 24_900 }],
] as const;
const ANSWER = 'I have refunded A-1001. B-2001 is not your order, and the refund of A-1002 waits for approval.';

export default new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const call = CALLS[prompt.filter(({ role }) => role === 'tool').length];
    return {
      content: call
        ? [{ type: 'tool-call', toolCallId: 'call_0', toolName: call[0], input: JSON.stringify(call[1]) }]
        : [{ type: 'text', text: ANSWER }],
      finishReason: { unified: call ? 'tool-calls' : 'stop', raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});
