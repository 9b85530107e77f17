// Writes scenario.schema.json from the built package.
import { writeFileSync } from "node:fs";
import { jsonSchema } from "../dist/syntax/json-schema.js";

writeFileSync(new URL("../scenario.schema.json", import.meta.url), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
