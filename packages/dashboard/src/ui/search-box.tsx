import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatTime } from "../trace/format.js";
import { type Found, search } from "../trace/search.js";
import type { SessionTrace, Trace } from "../trace/trace.js";
import { isTyping, useEvent } from "./browser/hooks.js";
import type { Navigation } from "./navigation.js";
import { Named } from "./note-list.js";

interface Props {
  readonly trace: Trace;
  readonly current: SessionTrace | undefined;
  readonly navigation: Navigation;
}

export function SearchBox({ trace, current, navigation }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [results, setResults] = useState<readonly Found[] | undefined>(undefined);
  const find = (): Found[] => {
    const query = input.current?.value ?? "";
    const others = trace.sessions.filter((session) => session !== current).reverse();
    const found = search(current ? [current, ...others] : others, query);
    setResults(query.trim() === "" ? undefined : found);
    return found;
  };
  const close = (): void => {
    setResults(undefined);
    input.current?.blur();
  };
  const linkTo = ({ session, seq, time }: Found): string => navigation.linkTo(session, seq, time);
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const [first] = find();
    if (!first) return;
    location.hash = linkTo(first);
    close();
  };
  useEvent(document, "keydown", (event: KeyboardEvent) => {
    if (event.key === "Escape" && results) close();
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    input.current?.select();
  });
  useEvent(
    document,
    "pointerdown",
    ({ target }) => input.current?.form?.contains(target as Node) || setResults(undefined),
  );
  return (
    <form class="search" onSubmit={onSubmit}>
      <input
        ref={input}
        type="search"
        aria-label="Search"
        placeholder="Find, such as video 3/2"
        onInput={find}
        onFocus={find}
      />
      {results && (
        <div class="card results">
          {results.length === 0 && <p class="muted pad">No such track, group, object or message.</p>}
          {results.map((found) => (
            <a key={`${found.seq} ${found.ids}`} class="finding" href={linkTo(found)} onClick={close}>
              <Named name={found.name} ids={found.ids} />
              <small>
                Session {found.session}, at {formatTime(found.time)}
              </small>
            </a>
          ))}
        </div>
      )}
    </form>
  );
}
