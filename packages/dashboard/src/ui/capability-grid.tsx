import type { Refusal } from "@moqtap/capability";
import { explainPrecondition, explainRefusal } from "@moqtap/capability/internal";
import type { JSX } from "preact";
import type { DraftInfo } from "../shared/contract.js";

type Support = DraftInfo["capabilities"][number]["support"];

function reasonOf(support: Support): string | undefined {
  if (support.kind === "Conditional") return explainPrecondition(support.precondition);
  const plain = support.kind === "Yes" || support.refusal.kind === "WrongSite";
  return plain ? undefined : explainRefusal(support.refusal as Refusal);
}

const WORDS = { Yes: "yes", No: "no", Conditional: "if", NotAttemptable: "·", Unreachable: "never" };

/** Which action is carried out at which site. */
export function CapabilityGrid({ draft }: { draft: DraftInfo | undefined }): JSX.Element {
  if (!draft) return <p class="muted pad">This session speaks no known draft, so its traffic is not parsed.</p>;
  const cells = draft.capabilities;
  const sites = [...new Set(cells.map(({ site }) => site))];
  const actions = [...new Set(cells.map(({ action }) => action))];
  const reasons = [...new Set(cells.flatMap(({ support }) => reasonOf(support) ?? []))];
  const cell = ({ site, support }: DraftInfo["capabilities"][number]): JSX.Element => {
    const reason = reasonOf(support);
    return (
      <td key={site} title={reason}>
        <span class={`verdict ${support.kind}`}>{WORDS[support.kind]}</span>
        {reason && <sup>{reasons.indexOf(reason) + 1}</sup>}
      </td>
    );
  };
  return (
    <div class="pad">
      <table class="grid">
        <thead>
          <tr>
            <th>
              Draft {draft.draft} {!draft.installed && "(not installed here)"}
            </th>
            {sites.map((site) => (
              <th key={site}>{site}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {actions.map((action) => (
            <tr key={action}>
              <th scope="row">{action}</th>
              {cells.filter((each) => each.action === action).map(cell)}
            </tr>
          ))}
        </tbody>
      </table>
      <ol class="hint">
        {reasons.map((reason) => (
          <li key={reason}>{reason}</li>
        ))}
      </ol>
      <p class="hint">A dot means that no return value can ask for the action at that site.</p>
    </div>
  );
}
