// What this library takes for granted inside Temporal's SDK. Some of it only buys speed, so nothing else would fail
// if an upgrade moved it. When a row fails, read the SDK's new code and fit the file that the row names.
import fs from 'node:fs';
import path from 'node:path';
import { DefaultFailureConverter } from '@temporalio/common';
import { expect, test } from 'vitest';
import * as internals from '../../dist/esm/history/temporal-internals.js';
import { ROOT } from '../support/cli.js';

const read = (...parts) => fs.readFileSync(path.join(ROOT, ...parts), 'utf8');
const MARKERS = 'core-bridge/sdk-core/crates/protos/src/protos/constants.rs';

test.for([
  ['own-random', 'workflow/lib/global-attributes.js', /globalThis\.__TEMPORAL_ACTIVATOR__ = activator/],
  ['own-random', 'workflow/lib/internals.js', /this\.currentRandomStorage \?\?= new \S*AsyncLocalStorage\(\)\)\.run\(/],
  ['promise-stacks', 'worker/lib/workflow/vm-shared.js', /ErrorCtor = fn\('return globalThis\.Error'\)\(\)/],
  ['promise-stacks', 'worker/lib/workflow/vm-shared.js', /^[^/\n]*new ErrorCtor\(\)\.stack\?\./m],
  [
    'outside-microtask',
    'workflow/lib/worker-interface.js',
    /blockedConditions\.entries\(\)\) \{\s*if \(cond\.fn\(\)\)/,
  ],
  ['outside-microtask', 'worker/lib/workflow/reusable-vm.js', /microtaskMode: 'afterEvaluate'/],
  ['prepare', 'worker/lib/workflow/bundler.js', /library: '__TEMPORAL__'/],
  ['prepare', 'worker/lib/workflow/reusable-vm.js', /__TEMPORAL__\.preloadModules\?\.\(\)/],
  ['prepare', 'workflow/lib/worker-interface.js', /\{ importWorkflows, \w+ \} = globalThis\.__TEMPORAL__/],
  ['prepare', 'workflow/lib/worker-interface.js', /activator\.failureConverter = [\s\S]*= importWorkflows\(\)/],
  ['prepare', 'workflow/lib/internals.js', /versioningBehavior: this\.versioningBehavior/],
  ['importWorkflows', 'worker/lib/workflow/bundler.js', /exports\.importWorkflows = /],
  ['importWorkflows', 'worker/lib/workflow/vm.js', /context\.__webpack_module_cache__ = \{\}/],
  ['PATCH_PROTOBUF_ROOT', 'proto/lib/patch-protobuf-root.js', /exports\.patchProtobufRoot = /],
  ['MARKER', MARKERS, new RegExp(`LOCAL_ACTIVITY_MARKER_NAME: &str = "${internals.MARKER.localActivity}"`)],
  ['MARKER', MARKERS, new RegExp(`PATCH_MARKER_NAME: &str = "${internals.MARKER.patch}"`)],
])('%s finds what it needs in %s: %s', ([, file, needed]) => {
  expect(needed.test(read('node_modules/@temporalio', file))).toBe(true);
});

test('the SDK has each deep import, and a failure converter shows whether it seals', () => {
  expect(Object.values(internals)).not.toContain(undefined);
  const converters = [true, false].map(
    (encodeCommonAttributes) => new DefaultFailureConverter({ encodeCommonAttributes }),
  );
  expect(converters.map(internals.sealsFailures)).toEqual([true, false]);
});

test('no other file of the source names an internal', () => {
  const INTERNAL = /@temporalio\/[\w-]+\/lib|__TEMPORAL|__webpack_module_cache__|'core_\w+'/;
  const files = fs.readdirSync(path.join(ROOT, 'src'), { recursive: true }).filter((file) => /\.c?ts$/.test(file));
  expect(files.filter((file) => !file.includes('temporal-internals') && INTERNAL.test(read('src', file)))).toEqual([]);
});
