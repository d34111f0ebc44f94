import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import proto from '@temporalio/proto';

const { Payload } = proto.temporal.api.common.v1;
const KEY = Buffer.alloc(32, 7);
const ENCODING = 'binary/encrypted';

function seal(payload) {
  const iv = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', KEY, iv);
  const sealed = [cipher.update(Payload.encode(payload).finish()), cipher.final()];
  return { metadata: { encoding: Buffer.from(ENCODING) }, data: Buffer.concat([iv, cipher.getAuthTag(), ...sealed]) };
}

function open(payload) {
  if (Buffer.from(payload.metadata.encoding).toString() !== ENCODING) return payload;
  const decipher = createDecipheriv('aes-256-gcm', KEY, payload.data.subarray(0, 12)).setAuthTag(
    payload.data.subarray(12, 28),
  );
  return Payload.decode(Buffer.concat([decipher.update(payload.data.subarray(28)), decipher.final()]));
}

export default { encode: async (payloads) => payloads.map(seal), decode: async (payloads) => payloads.map(open) };
