import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "./format.js";

interface Props<Item> {
  readonly items: readonly Item[];
  /** Starts at the end, and stays there as items are added. */
  readonly newest: boolean;
  readonly size?: number;
  readonly empty: string;
  readonly children: (page: Item[]) => ComponentChildren;
}

/** Shows a long list a page at a time, so that the document stays small. */
export function Paged<Item>({ items, newest, size = 100, empty, children }: Props<Item>): JSX.Element {
  const [wanted, setWanted] = useState(newest ? Number.POSITIVE_INFINITY : 0);
  if (items.length === 0) return <p class="muted pad">{empty}</p>;
  const last = Math.max(0, items.length - size);
  const start = Math.min(wanted, last);
  const move = (label: string, to: number, disabled: boolean): JSX.Element => (
    <button type="button" disabled={disabled} onClick={() => setWanted(to >= last ? Infinity : Math.max(0, to))}>
      {label}
    </button>
  );
  return (
    <>
      {last > 0 && (
        <div class="pager">
          {move("First", 0, start === 0)}
          {move("Earlier", start - size, start === 0)}
          {move("Later", start + size, start === last)}
          {move("Last", last, start === last)}
          <span class="muted">
            {formatCount(start + 1)}–{formatCount(start + size)} of {formatCount(items.length)}
          </span>
        </div>
      )}
      {children(items.slice(start, start + size))}
    </>
  );
}
