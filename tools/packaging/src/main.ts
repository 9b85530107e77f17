// npm run tarballs -- DIRECTORY
import { join, resolve } from "node:path";
import { FOLDER, packAll } from "./tarballs.js";

const [given, ...extra] = process.argv.slice(2);
if (given === undefined || given.startsWith("-") || extra.length > 0) {
  console.error(`Usage: npm run tarballs -- DIRECTORY\nWrites every package's tarball to DIRECTORY/${FOLDER}.`);
  process.exit(2);
}

// npm runs scripts in the root, and says where the user was.
const directory = resolve(process.env.INIT_CWD ?? ".", given);
try {
  packAll(directory);
  console.log(`Packed into ${join(directory, FOLDER)}`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
