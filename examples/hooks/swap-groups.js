// Delivers group 2 before group 1. `lateOpen` lets the hook see a stream's header before the client sees the stream.
export default ({ Action, StreamAction, Gate }) => {
  const group2Left = new Gate();
  return {
    lateOpen: true,
    onStreamHeader: ({ groupId }) => (groupId === 1n ? StreamAction.openWhen(group2Left) : undefined),
    onObject: ({ groupId }) => (groupId === 2n ? Action.pass().thenRelease(group2Left) : undefined),
  };
};
