// Rules, gates, shaping and the network, each in the form that a scenario file gives it.

import type { RuleEditor } from "@moqtap/scenario/internal";
import { z } from "zod";
import type { ApiContext } from "./context.js";
import { HttpError } from "./http-error.js";
import { type Call, parse, type Routes } from "./router.js";

export const NO_RULES = "This proxy runs a hook, so it has no rules. Start it without --hook to use them.";

const patch = z
  .strictObject({ enabled: z.boolean().optional(), position: z.int().nonnegative().optional() })
  .refine((given) => Object.keys(given).length > 0, "Give enabled, position or both.");
const placing = z.strictObject({ position: z.coerce.number().int().nonnegative().optional() });

function found<Item>(what: string, item: Item | undefined, name: string): Item {
  if (!item) throw new HttpError(404, `There is no ${what} named ${JSON.stringify(name)}.`);
  return item;
}

/** An empty body is more often a slip than a wish to switch off. */
function settingOf({ body }: Call): unknown {
  if (body === undefined) throw new HttpError(400, "The body is empty. To switch this off, send null or use DELETE.");
  return body ?? undefined;
}

export function scenarioRoutes({ control }: ApiContext): Routes {
  const editor = (): RuleEditor => {
    if (!control.rules) throw new HttpError(409, NO_RULES);
    return control.rules;
  };
  const rule = (name: string, ofEdit: readonly string[] = []): object => {
    const listing = found("rule", editor().find(name), name);
    return { ...listing, warnings: [...ofEdit, ...listing.warnings], yaml: editor().yamlOf(name) };
  };
  const gate = (name: string): object =>
    found(
      "gate",
      editor()
        .gates()
        .find((each) => each.name === name),
      name,
    );
  const nameIn = (body: unknown): string => String((body as { name: unknown }).name);

  return {
    "GET /api/rules": () => editor().list(),
    "POST /api/rules?position": ({ body, locate, query, response }) => {
      editor();
      const warnings = control.editRules((rules) => rules.add(body, parse(placing, query).position, locate));
      response.statusCode = 201;
      return rule(nameIn(body), warnings);
    },
    "GET /api/rules/*": ({ name }) => rule(name),
    "PUT /api/rules/*": ({ name, body, locate }) => {
      rule(name);
      const named = { name, ...parse(z.looseObject({}), body) };
      const warnings = control.editRules((rules) => rules.replace(name, named, locate));
      return rule(nameIn(named), warnings);
    },
    "PATCH /api/rules/*": ({ name, body }) => {
      rule(name);
      const { enabled, position } = parse(patch, body);
      control.editRules((rules) => {
        if (enabled !== undefined) rules.setEnabled(name, enabled);
        if (position !== undefined) rules.move(name, position);
      });
      return rule(name);
    },
    "DELETE /api/rules/*": ({ name }) => {
      const removed = rule(name);
      control.editRules((rules) => rules.remove(name));
      return removed;
    },

    "GET /api/gates": () => editor().gates(),
    "POST /api/gates/*/release": ({ name }) => {
      gate(name);
      editor().releaseGate(name);
      return gate(name);
    },
    "POST /api/gates/*/close": ({ name }) => {
      gate(name);
      editor().closeGate(name);
      return gate(name);
    },

    "GET /api/shaping": () => control.shaping,
    "PUT /api/shaping": (call) => {
      control.setShaping(settingOf(call));
      return control.shaping;
    },
    "DELETE /api/shaping": () => control.setShaping(undefined),

    "GET /api/network": () => control.network,
    "PUT /api/network": (call) => {
      control.setNetwork(settingOf(call));
      return control.network;
    },
    "DELETE /api/network": () => control.setNetwork(undefined),

    "GET /api/scenario": ({ response }) => {
      editor();
      const yaml = control.toYaml();
      response.writeHead(200, { "content-type": "application/yaml; charset=utf-8" }).end(yaml);
    },
  };
}
