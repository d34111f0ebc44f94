import type { PayloadCodec } from '@temporalio/common';
import { UsageError } from '../basics/errors.js';

const isCodec = (value: unknown): value is PayloadCodec =>
  typeof value === 'object' && value !== null && 'encode' in value && 'decode' in value;

export async function loadCodecs(file: string | undefined): Promise<PayloadCodec[]> {
  if (!file) return [];
  const { loadDefault } = await import('../files/load-module.js');
  const codecs = [await loadDefault(file)].flat();
  if (codecs.every(isCodec)) return codecs;
  throw new UsageError(`${file} must default-export a payload codec ({ encode, decode }), or a list of them.`);
}
