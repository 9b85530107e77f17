// Gives up on group 1 in the middle of its fourth object, as a relay does when its delivery timeout passes.
const DELIVERY_TIMEOUT = 2;

export default ({ Action }) => ({
  onObject({ groupId, indexInStream, payloadLength }) {
    if (groupId === 1n && indexInStream === 3) {
      return Action.truncate({ bytes: Math.floor(payloadLength / 2), code: DELIVERY_TIMEOUT });
    }
  },
});
