import { z } from "zod";
import { scenario } from "./scenario.js";

/** The JSON Schema of a scenario file, for editors. */
export function jsonSchema(): object {
  const schema = z.toJSONSchema(scenario, {
    io: "input",
    target: "draft-7",
    reused: "ref",
    override: ({ zodSchema, jsonSchema: node }): void => {
      if (zodSchema instanceof z.ZodObject) {
        // Zod takes any key whose input is `unknown` for optional.
        const required = Object.keys(zodSchema.shape).filter(
          (key) => !zodSchema.shape[key].safeParse(undefined).success,
        );
        if (required.length > 0) node.required = required;
      }
      if (node.additionalProperties === false) node.patternProperties = { "^(x-.*|description|\\$schema)$": {} };
    },
  });
  return { title: "moqtap scenario", ...schema };
}
