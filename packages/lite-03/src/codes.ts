// The codes of moq-lite 03. They are named as version 06 names them, since peers have one table for all versions.

/** Session error codes. */
export const termination = {
  NO_ERROR: 0x0,
  INTERNAL_ERROR: 0x1,
  UNAUTHORIZED: 0x2,
  PROTOCOL_VIOLATION: 0x3,
  KEY_VALUE_FORMATTING_ERROR: 0x6,
  GOAWAY_TIMEOUT: 0x10,
  CONTROL_MESSAGE_TIMEOUT: 0x11,
  VERSION_NEGOTIATION_FAILED: 0x15,
};

/** Stream error codes. */
export const reset = {
  INTERNAL_ERROR: 0x0,
  CANCELLED: 0x1,
  DELIVERY_TIMEOUT: 0x2,
  SESSION_CLOSED: 0x3,
  GOING_AWAY: 0x4,
  TOO_FAR_BEHIND: 0x5,
  MALFORMED_TRACK: 0x12,
  NO_CAPACITY: 0x30,
  CONTROL_TIMEOUT: 0x31,
  GROUP_TOO_LARGE: 0x32,
  NOT_FOUND: 0x33,
  OLD: 0x34,
  EVICTED: 0x35,
  UNROUTABLE: 0x36,
  WRONG_SIZE: 0x37,
  FRAME_TOO_LARGE: 0x38,
  TIMESTAMP_MISMATCH: 0x39,
};
