// Temporal's own JSON form of its messages.
import { createRequire } from 'node:module';
import path from 'node:path';
import packagePaths from '../files/package-paths.cjs';
import type { WorkflowInfo } from '../history/describe.js';
import type { History } from '../history/history.js';
import { PATCH_PROTOBUF_ROOT } from '../history/temporal-internals.js';

// The SDK's `historyToJSON` throws wherever npm has installed protobufjs twice, so this takes the copy that made the types.
const fromCommon = createRequire(path.join(packagePaths.folderOf('@temporalio/common'), 'package.json'));
const fromProto = createRequire(fromCommon.resolve('@temporalio/proto'));

const { patchProtobufRoot } = fromCommon(PATCH_PROTOBUF_ROOT);

function codecOf<Message>(name: string) {
  const type = patchProtobufRoot(fromCommon('@temporalio/proto')).lookupType(`temporal.api.${name}`);
  const { toJson, fromJson } = fromProto('protobufjs/ext/protojson');
  return {
    write: (message: Message): string => JSON.stringify(toJson(type, type.fromObject(message))),
    // By way of the wire format, so that 64-bit numbers are the `Long`s that a server's answer has.
    read: (text: string): Message =>
      type.decode(type.encode(fromJson(type, JSON.parse(text), { ignoreUnknownFields: true })).finish()),
  };
}

export const HISTORY_JSON = codecOf<History>('history.v1.History');
export const INFO_JSON = codecOf<NonNullable<WorkflowInfo>>('workflow.v1.WorkflowExecutionInfo');
