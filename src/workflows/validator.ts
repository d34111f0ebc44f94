import { ApplicationFailure } from '@temporalio/workflow';
import { messageOf, UsageError } from '../basics/errors.js';
import { REFUSAL } from '../format/protocol.js';

/** An update that its validator refuses leaves no trace in history, and its sender gets the reason. */
export const validator =
  <Given extends unknown[]>(check: (...given: Given) => void) =>
  (...given: Given): void => {
    try {
      check(...given);
    } catch (error) {
      throw ApplicationFailure.nonRetryable(
        messageOf(error),
        REFUSAL,
        error instanceof UsageError ? error.code : undefined,
      );
    }
  };
