// The code tables of draft 10.

/** Object Status codes. */
export const status = {
  NORMAL: 0x0,
  OBJECT_DOES_NOT_EXIST: 0x1,
  END_OF_GROUP: 0x3,
  END_OF_TRACK_AND_GROUP: 0x4,
  END_OF_TRACK: 0x5,
};

/** Session termination codes. */
export const termination = {
  NO_ERROR: 0x0,
  INTERNAL_ERROR: 0x1,
  UNAUTHORIZED: 0x2,
  PROTOCOL_VIOLATION: 0x3,
  DUPLICATE_TRACK_ALIAS: 0x4,
  PARAMETER_LENGTH_MISMATCH: 0x5,
  TOO_MANY_SUBSCRIBES: 0x6,
  GOAWAY_TIMEOUT: 0x10,
  CONTROL_MESSAGE_TIMEOUT: 0x11,
  DATA_STREAM_TIMEOUT: 0x12,
};

/** SUBSCRIBE_ERROR codes. */
export const subscribeError = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TIMEOUT: 0x2,
  NOT_SUPPORTED: 0x3,
  TRACK_DOES_NOT_EXIST: 0x4,
  INVALID_RANGE: 0x5,
  RETRY_TRACK_ALIAS: 0x6,
};

/** SUBSCRIBE_DONE codes. */
export const subscribeDone = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TRACK_ENDED: 0x2,
  SUBSCRIPTION_ENDED: 0x3,
  GOING_AWAY: 0x4,
  EXPIRED: 0x5,
  TOO_FAR_BEHIND: 0x6,
};

/** FETCH_ERROR codes. */
export const fetchError = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TIMEOUT: 0x2,
  NOT_SUPPORTED: 0x3,
  TRACK_DOES_NOT_EXIST: 0x4,
  INVALID_RANGE: 0x5,
};

/** ANNOUNCE_ERROR codes. */
export const announceError = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TIMEOUT: 0x2,
  NOT_SUPPORTED: 0x3,
  UNINTERESTED: 0x4,
};

/** SUBSCRIBE_ANNOUNCES_ERROR codes. */
export const subscribeAnnouncesError = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TIMEOUT: 0x2,
  NOT_SUPPORTED: 0x3,
  NAMESPACE_PREFIX_UNKNOWN: 0x4,
};

/** TRACK_STATUS codes. */
export const trackStatus = {
  IN_PROGRESS: 0x0,
  DOES_NOT_EXIST: 0x1,
  NOT_YET_BEGUN: 0x2,
  FINISHED: 0x3,
  RELAY_CANNOT_OBTAIN_STATUS: 0x4,
};
