// npm run bench:explore -- with PLAYER ARGS...: runs `moqtap ARGS` on a real player.

import { moqtap } from "./real/moqtap.js";
import { PLAYERS, type PlayerName } from "./real/players.js";

const [part, player = "", ...args] = process.argv.slice(2);
if (part !== "with" || !(player in PLAYERS)) {
  console.error(`Give "with PLAYER ARGS...". The players are ${Object.keys(PLAYERS).join(", ")}.`);
  process.exit(2);
}
process.exit((await moqtap(player as PlayerName, args, "inherit")).code);
