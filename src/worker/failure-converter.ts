import { DefaultFailureConverter } from '@temporalio/common';

/** Moves a failure's message into a payload, where a codec covers it. */
export const failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });
