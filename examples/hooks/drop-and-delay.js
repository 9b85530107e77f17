// Loses object 2 of every group, and makes each group's first object, usually a keyframe, 80 ms late.
export default ({ Action }) => ({
  payloads: false,
  onObject({ objectId }) {
    if (objectId === 2n) return Action.drop();
    if (objectId === 0n) return Action.pass().delayed(80);
  },
});
