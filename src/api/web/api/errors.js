// Every failure of a call, as the API's own kind of error.

import { aboutField, inPageWords } from './wording.js';

/** @typedef {{ reason?: string, fieldViolations?: { field: string, description: string }[] }} Detail */

/** The gRPC codes that the page tells apart. A stream's late error has only this, and no HTTP status. */
export const Code = {
  invalidArgument: 3,
  notFound: 5,
  permissionDenied: 7,
  failedPrecondition: 9,
  unavailable: 14,
  unauthenticated: 16,
};

const LASTING_CODES = [Code.invalidArgument, Code.notFound, Code.permissionDenied, Code.unauthenticated];

export class ApiError extends Error {
  /** @param {{ code: number, message: string, details?: Detail[] }} status */
  constructor({ code, message, details = [] }) {
    const [violation] = details.flatMap((detail) => detail.fieldViolations ?? []);
    super(violation ? aboutField(violation.field, violation.description) : inPageWords(message));
    this.code = code;
    /** Of a refusal, such as `PlanChanged`. */
    this.reason = details.find((detail) => detail.reason)?.reason;
  }

  /** Whether the failure says nothing against the last answer, which may then stay on show. */
  get isTransient() {
    return !LASTING_CODES.includes(this.code);
  }

  /**
   * The network's failures and timeouts count as `unavailable`.
   * @param {unknown} error
   */
  static from(error) {
    if (error instanceof ApiError) return error;
    return new ApiError({ code: Code.unavailable, message: 'The server does not answer.' });
  }

  /** @param {Response} response */
  static async fromResponse(response) {
    const body = await response.json().catch(() => undefined);
    if (typeof body?.code === 'number') return new ApiError(body);
    // A proxy in front of the server answers in its own way.
    const code = response.status === 401 ? Code.unauthenticated : Code.unavailable;
    return new ApiError({ code, message: `The server answered with HTTP status ${response.status}.` });
  }
}
