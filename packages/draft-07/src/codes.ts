// The code tables of draft 07.

/** Object Status codes. */
export const status = {
  NORMAL: 0x0,
  OBJECT_DOES_NOT_EXIST: 0x1,
  END_OF_GROUP: 0x3,
  END_OF_TRACK_AND_GROUP: 0x4,
  END_OF_SUBGROUP: 0x5,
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
};

/** SUBSCRIBE_ERROR codes. */
export const subscribeError = {
  INTERNAL_ERROR: 0x0,
  INVALID_RANGE: 0x1,
  RETRY_TRACK_ALIAS: 0x2,
  TRACK_DOES_NOT_EXIST: 0x3,
  UNAUTHORIZED: 0x4,
  TIMEOUT: 0x5,
};

/** SUBSCRIBE_DONE codes. */
export const subscribeDone = {
  UNSUBSCRIBED: 0x0,
  INTERNAL_ERROR: 0x1,
  UNAUTHORIZED: 0x2,
  TRACK_ENDED: 0x3,
  SUBSCRIPTION_ENDED: 0x4,
  GOING_AWAY: 0x5,
  EXPIRED: 0x6,
};

/** TRACK_STATUS codes. */
export const trackStatus = {
  IN_PROGRESS: 0x0,
  DOES_NOT_EXIST: 0x1,
  NOT_YET_BEGUN: 0x2,
  FINISHED: 0x3,
  RELAY_CANNOT_OBTAIN_STATUS: 0x4,
};
