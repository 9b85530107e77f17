import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../trace/format.js";

interface Props<Item> {
  readonly items: readonly Item[];
  /** Starts at the end, and stays there as items are added. */
  readonly newest: boolean;
  readonly size?: number;
  readonly empty: string;
  /** Controls that share the line of the page buttons. */
  readonly tools?: JSX.Element;
  readonly children: (page: Item[]) => ComponentChildren;
}

/** Shows a long list a page at a time, so that the document stays small. */
export function Paged<Item>({ items, newest, size = 100, empty, tools, children }: Props<Item>): JSX.Element {
  const [wanted, setWanted] = useState(newest ? Number.POSITIVE_INFINITY : 0);
  const last = Math.max(0, items.length - size);
  const start = Math.min(wanted, last);
  const move = (label: string, to: number, disabled: boolean): JSX.Element => (
    <button type="button" disabled={disabled} onClick={() => setWanted(to >= last ? Infinity : Math.max(0, to))}>
      {label}
    </button>
  );
  return (
    <>
      <div class="pager">
        {tools}
        {last > 0 && (
          <>
            <span class="muted">
              {formatCount(start + 1)}–{formatCount(start + size)} of {formatCount(items.length)}
            </span>
            {move("First", 0, start === 0)}
            {move("Earlier", start - size, start === 0)}
            {move("Later", start + size, start === last)}
            {move("Last", last, start === last)}
          </>
        )}
      </div>
      {items.length === 0 ? <p class="muted pad">{empty}</p> : children(items.slice(start, start + size))}
    </>
  );
}
