// A rule in YAML, to add or to change. With no proxy to take it, it is there to be copied.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { RuleInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { freeName } from "../trace/offers.js";
import { type Live, whyFailed, Yaml } from "./live.js";

export interface Editing {
  /** With none, the user picks a starting point. */
  readonly yaml?: string;
  /** The rule that it replaces. */
  readonly name?: string;
}

interface Props {
  readonly live: Live | undefined;
  readonly editing: Editing;
  readonly onClose: () => void;
}

const TEMPLATES: Readonly<Record<string, string>> = {
  "drop-objects": "on: object\nmatch: { object: 1.. }\nevery: 10\ndo: drop",
  "delay-objects": "on: object\ndo: { delay: 300ms }",
  "hold-objects": "on: object\nmatch: { object: 0 }\ndo: { hold: { until: { gate: go } } }",
  "reset-streams": "on: object\nmatch: { object: 5 }\ndo: { reset: { code: 1 } }",
  "late-subscribe-ok": "on: control\nmatch: { role: subscribe-ok }\ndo: { delay: 1s }",
};

export function rulePath(name: string): string {
  return `rules/${encodeURIComponent(name)}`;
}

export function multiline(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

export function RuleEditor({ live, editing, onClose }: Props): JSX.Element {
  const taken = live?.status?.rules.map(({ name }) => name) ?? [];
  const template = (name: string): string => `name: ${freeName(name, taken)}\n${TEMPLATES[name]}\n`;
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState(editing.yaml ?? template("drop-objects"));
  const [name, setName] = useState(editing.name);
  const [error, setError] = useState("");
  const [warnings, setWarnings] = useState<readonly string[]>([]);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const proxy = live?.status && !live.status.unavailable.rules ? live : undefined;
  const close = (): void => dialog.current?.close();

  const save = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!proxy) return;
    setError("");
    setWarnings([]);
    try {
      const [method, path] = name === undefined ? ["POST", "rules"] : ["PUT", rulePath(name)];
      const saved = await proxy.change<RuleInfo>(method, path, new Yaml(text));
      setName(saved.name);
      setWarnings(saved.warnings);
      if (saved.warnings.length === 0) close();
    } catch (failure) {
      setError(whyFailed(failure));
    }
  };
  return (
    <dialog ref={dialog} class="card" aria-label="Rule" onClose={onClose}>
      <form class="stack" onSubmit={save}>
        <div class="row spread">
          <h3 class="name">{name === undefined ? "New rule" : `Rule ${printable(name)}`}</h3>
          {editing.yaml === undefined && name === undefined && (
            <select aria-label="Start from" onChange={(event) => setText(template(event.currentTarget.value))}>
              {Object.keys(TEMPLATES).map((each) => (
                <option key={each}>{each}</option>
              ))}
            </select>
          )}
        </div>
        <textarea
          aria-label="Rule as YAML"
          rows={12}
          autofocus
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save(event)}
        />
        {error && (
          <p class="notice problem" role="alert">
            {multiline(error)}
          </p>
        )}
        {warnings.length > 0 && (
          <p class="notice" role="alert">
            {multiline(["Saved, with a warning.", ...warnings].join("\n"))}
          </p>
        )}
        <div class="row">
          <span class="hint title">{!proxy && "Copy it into the rules of a scenario."}</span>
          <button type="button" onClick={close}>
            Close
          </button>
          {proxy && (
            <button type="submit" class="primary">
              {name === undefined ? "Add rule" : "Save rule"}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
