// Flips the first byte of every fifth object of the track named "video", to test a decoder's recovery.
export default ({ Action }) => {
  let seen = 0;
  return {
    awaitTrackNames: true,
    onObject({ payload }, { track }) {
      if (track?.name !== "video" || !payload?.length || ++seen % 5 !== 0) return;
      return Action.replacePayload(payload.map((byte, index) => (index === 0 ? ~byte : byte)));
    },
  };
};
