import { isGrpcServiceError } from '@temporalio/client';

const CODES = {
  CANCELLED: 1,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
};
type Status = keyof typeof CODES;

/** Whether a raw request to `workflowService` failed with one of these gRPC statuses. */
export const hasStatus = (error: unknown, ...statuses: Status[]): boolean =>
  isGrpcServiceError(error) && statuses.some((status) => CODES[status] === error.code);

/** The same for a method of the SDK's client, which wraps that failure in an error of its own. */
export const causedByStatus = (error: unknown, ...statuses: Status[]): boolean =>
  error instanceof Error && hasStatus(error.cause, ...statuses);

/** As the server reports a workflow that it does not have. */
export const notFound = () =>
  Object.assign(new Error('5 NOT_FOUND: workflow not found'), {
    code: 5,
    details: 'workflow not found',
    metadata: { get: () => [] },
  });
