import path from 'node:path';
import type { DataConverter, PayloadCodec } from '@temporalio/common';
import { UsageError } from '../basics/errors.js';
import { isObject } from '../basics/json.js';

const FIELDS = ['payloadCodecs', 'payloadConverterPath', 'failureConverterPath', 'externalStorage'];

const isCodec = (value: unknown): value is PayloadCodec =>
  typeof value === 'object' && value !== null && 'encode' in value && 'decode' in value;

function isDataConverter(value: unknown): value is DataConverter {
  const keys = isObject(value) ? Object.keys(value) : [];
  return keys.length > 0 && keys.every((key) => FIELDS.includes(key));
}

/** Loads the module that `--codec` names. Paths in a data converter count from that module. */
export async function loadConverter(file: string | undefined): Promise<DataConverter> {
  if (!file) return {};
  const { loadDefault } = await import('../files/load-module.js');
  const exported = await loadDefault(file);
  const converter = isDataConverter(exported) ? exported : undefined;
  const payloadCodecs = [converter ? (converter.payloadCodecs ?? []) : exported].flat();
  if (!payloadCodecs.every(isCodec)) {
    throw new UsageError(
      `${file} must default-export a payload codec ({ encode, decode }), a list of them, or a data converter ({ ${FIELDS.join(', ')} }).`,
    );
  }
  const beside = (module: string | undefined) => module && path.resolve(path.dirname(file), module);
  const { payloadConverterPath, failureConverterPath } = converter ?? {};
  return {
    ...converter,
    payloadCodecs,
    payloadConverterPath: beside(payloadConverterPath),
    ...(failureConverterPath && { failureConverterPath: beside(failureConverterPath) }),
  };
}
