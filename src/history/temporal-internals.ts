// All that code in Node uses of Temporal's SDK beyond its public API. The sandbox's share is in
// `workflows/temporal-internals`. `test/worker/temporal-internals.unit.test.ts` checks both against the installed SDK.
import assert from 'node:assert';
import { AsyncLocalStorage } from 'node:async_hooks';
import vm from 'node:vm';
import type { FailureConverter } from '@temporalio/common';

export {
  decode,
  ExternalStorageRunner,
  encodeToPayloadsWithContext,
  isLoadedDataConverter,
  isReferencePayload,
  loadDataConverter,
} from '@temporalio/common/lib/internal-non-workflow/index.js';
export type { historyFromJSON } from '@temporalio/common/lib/proto-utils.js';
export { msToTs, optionalTsToMs } from '@temporalio/common/lib/time.js';

/** The module whose `patchProtobufRoot` gives Temporal's message types the reflection that their JSON form needs. */
export const PATCH_PROTOBUF_ROOT = '@temporalio/proto/lib/patch-protobuf-root';

/** The names of the markers that Temporal's core records. */
export const MARKER = { localActivity: 'core_local_activity', patch: 'core_patch' } as const;

/** The fields whose payloads Temporal's core writes itself, past the data converter. */
export const UNENCODED = new Set(['data', 'patch-data', 'searchAttributes', 'header']);

/** Whether a converter moves a failure's message into a payload, where a codec covers it. */
export const sealsFailures = (converter: FailureConverter): boolean =>
  Reflect.get(converter, 'options')?.encodeCommonAttributes === true;

/** Runs the modules of a bundle's workflows, with the sandbox's globals but outside any workflow. */
export function importWorkflows(code: string, timeout: number): void {
  const globals = { AbortController, AsyncLocalStorage, TextDecoder, TextEncoder, URL, URLSearchParams, assert };
  vm.runInNewContext(
    `${code}__TEMPORAL__.importWorkflows();`,
    { ...globals, __webpack_module_cache__: {} },
    { timeout, microtaskMode: 'afterEvaluate' },
  );
}
