import { z } from "zod";
import { scenario } from "./scenario.js";

/** The JSON Schema of a scenario file, for editors. */
export function jsonSchema(): object {
  const schema = z.toJSONSchema(scenario, {
    io: "input",
    target: "draft-7",
    reused: "ref",
    override: ({ jsonSchema: node }): void => {
      if (node.additionalProperties === false) node.patternProperties = { "^(x-.*|description|\\$schema)$": {} };
    },
  });
  return { title: "moqtap scenario", ...schema };
}
