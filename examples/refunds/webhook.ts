// Where the bank says how a transfer went. Mount it in your web server, as examples/chat/server.ts does.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { AgentClient } from 'loop-veto/client';
import { z } from 'zod';

const Report = z.object({ reference: z.string(), refundId: z.string(), status: z.enum(['paid', 'returned']) });

export const signatureOf = (body: string, secret: string) => createHmac('sha256', secret).update(body).digest();

export async function bankWebhook(agents: AgentClient, request: Request): Promise<Response> {
  // A call's id is no secret, so the signature is what says that this is the bank.
  const secret = process.env.BANK_SECRET;
  const body = await request.text();
  const given = Buffer.from(request.headers.get('signature') ?? '', 'hex');
  if (!secret || given.length !== 32 || !timingSafeEqual(given, signatureOf(body, secret))) {
    return new Response('The signature is wrong.', { status: 401 });
  }
  const { reference, refundId, status } = Report.parse(JSON.parse(body));
  // The first outcome counts, so the bank may repeat itself. An `error` says that no money moved.
  await agents.complete(reference, status === 'paid' ? { result: { refundId } } : { error: 'the bank returned it' });
  return new Response(null, { status: 204 });
}
