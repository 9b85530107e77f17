// Control messages in qlog's terms. Each keeps its own draft's name and fields, which the schema allows.

import { isUtf8 } from "node:buffer";
import type { EventOf } from "../format/lines.js";

type Fields = Record<string, unknown>;

const TEXT_OPTIONS = new Set(["path", "authority", "implementation"]);
const REASONS = new Set(["reason", "reason_phrase", "error_reason"]);
const ALIAS_TYPES = ["delete", "register", "use_alias", "use_value"];

/** A number where that is exact, else the decimal string. */
export function uint(decimal: string | undefined): number | string | undefined {
  return Number.isSafeInteger(Number(decimal)) ? Number(decimal) : decimal;
}

export function rawInfo(hex: string | undefined): Fields | undefined {
  return hex === undefined ? undefined : { length: hex.length / 2, data: hex };
}

function textOf(hex: string): string | undefined {
  const bytes = Buffer.from(hex, "hex");
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

class MessageConverter {
  readonly #event: EventOf<"ControlMessage">;
  readonly #bytePaths: ReadonlySet<string>;

  constructor(event: EventOf<"ControlMessage">) {
    this.#event = event;
    this.#bytePaths = new Set(event.byteFields);
  }

  fields(value: object, prefix: string): Fields {
    const entries = Object.entries(value).flatMap(([key, field]) => {
      const name = key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
      return Object.entries(this.#field(name, field, prefix + key));
    });
    return Object.fromEntries(entries);
  }

  #field(name: string, value: unknown, path: string): Fields {
    if (REASONS.has(name) && typeof value === "string") {
      const reason = textOf(value);
      return reason === undefined ? { reason_bytes: value } : { reason };
    }
    if (name === "parameters" && Array.isArray(value)) {
      return { number_of_parameters: value.length, parameters: this.#value(name, value, path) };
    }
    return { [name]: this.#value(name, value, path) };
  }

  #value(name: string, value: unknown, path: string): unknown {
    if (Array.isArray(value)) {
      const convert = (item: Fields, at: string): unknown =>
        item?.type === undefined ? this.#value(name, item, at) : this.#pair(item, `${at}.value`);
      return value.map((item, index) => convert(item, `${path}.${index}`));
    }
    if (typeof value === "object" && value !== null) return this.fields(value, `${path}.`);
    if (typeof value !== "string") return value;
    if (!this.#bytePaths.has(path)) return uint(value);
    if (!name.startsWith("track_name")) return rawInfo(value);
    const text = textOf(value);
    return text === undefined ? { value_bytes: value } : { value: text };
  }

  #pair({ type, value }: Fields, path: string): Fields {
    const name = String(type)
      .toLowerCase()
      .replace(/^moqt_/, "");
    const isBytes = this.#bytePaths.has(path);
    const text = isBytes && TEXT_OPTIONS.has(name) ? textOf(String(value)) : undefined;
    const converted = text ?? this.#value(name, value, path);
    if (name === "authorization_token" && !isBytes) {
      const token = converted as Fields;
      const alias_type = this.#event.role === "setup" ? ALIAS_TYPES[Number(token.alias_type)] : token.alias_type;
      return { name, ...token, alias_type };
    }
    const content = isBytes && text === undefined ? { value_bytes: converted } : { value: converted };
    return /^\d/.test(name) ? { name: "unknown", name_bytes: uint(name), ...content } : { name, ...content };
  }
}

export function qlogMessage(event: EventOf<"ControlMessage">): Fields {
  const { type, ...fields } = event.message;
  return { ...new MessageConverter(event).fields(fields, ""), type: type.toLowerCase() };
}
