// Holds SUBSCRIBE_OK until an object has left, so that the client meets a track alias that it does not know yet.
export default ({ Action, Gate }) => {
  const objectLeft = new Gate();
  return {
    onControlMessage: (_message, ctx) => (ctx.role === "subscribe-ok" ? Action.pass().held(objectLeft) : undefined),
    onObject: () => Action.pass().thenRelease(objectLeft),
  };
};
