import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../trace/format.js";

interface Props<Item> {
  readonly items: readonly Item[];
  readonly keyOf: (item: Item) => unknown;
  /** `gone`: the item has left the page, and its row stays only because the pointer is on the list. */
  readonly row: (item: Item, gone: boolean) => JSX.Element;
  /** Starts at the end, and stays there as items are added. */
  readonly follows?: boolean;
  readonly size?: number;
  readonly empty: string;
  /** Controls that share the line of the page buttons. */
  readonly tools?: JSX.Element;
}

type Rows<Item> = Map<unknown, { readonly item: Item; readonly gone: boolean }>;

/**
 * Shows a long list a page at a time, so that the document stays small.
 * While the pointer is on the rows, none of them moves: new ones go below, and old ones stay.
 */
export function Paged<Item>({ items, keyOf, row, follows, size = 100, empty, tools }: Props<Item>): JSX.Element {
  const [wanted, setWanted] = useState(follows ? Number.POSITIVE_INFINITY : 0);
  const box = useRef<HTMLDivElement>(null);
  const shown = useRef<Rows<Item>>(new Map());
  const atEnd = useRef(true);
  const [pointedAt, setPointedAt] = useState(false);
  const last = Math.max(0, items.length - size);
  const start = Math.min(wanted, last);

  const page = new Map(items.slice(start, start + size).map((item) => [keyOf(item), item]));
  const rows: Rows<Item> = new Map();
  if (pointedAt) for (const [key, { item }] of shown.current) rows.set(key, { item, gone: true });
  for (const [key, item] of page) if (rows.has(key) || rows.size < 2 * size) rows.set(key, { item, gone: false });
  shown.current = rows;
  useLayoutEffect(() => {
    const sticks = follows && !pointedAt && atEnd.current && wanted === Number.POSITIVE_INFINITY;
    if (sticks && box.current) box.current.scrollTop = box.current.scrollHeight;
  });

  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    atEnd.current = currentTarget.scrollTop + currentTarget.clientHeight >= currentTarget.scrollHeight - 40;
  };
  const move = (label: string, sign: string, to: number, disabled: boolean): JSX.Element => {
    const onClick = (): void => {
      shown.current = new Map();
      atEnd.current = true;
      box.current?.scrollTo(0, 0);
      setWanted(to >= last ? Number.POSITIVE_INFINITY : Math.max(0, to));
    };
    return (
      <button type="button" aria-label={label} title={label} {...{ disabled, onClick }}>
        {sign}
      </button>
    );
  };
  return (
    <div class="paged">
      {tools && <div class="pager">{tools}</div>}
      <div
        ref={box}
        class="rows"
        onScroll={onScroll}
        onPointerMove={({ pointerType }) => setPointedAt(pointerType !== "touch")}
        onPointerLeave={() => setPointedAt(false)}
      >
        {rows.size === 0 && <p class="muted pad">{empty}</p>}
        {[...rows.values()].map(({ item, gone }) => row(item, gone))}
      </div>
      {last > 0 && (
        <div class="pager">
          <span class="muted title">
            {formatCount(start + 1)}–{formatCount(start + size)} of {formatCount(items.length)}
          </span>
          {move("First page", "«", 0, start === 0)}
          {move("Previous page", "‹", start - size, start === 0)}
          {move("Next page", "›", start + size, start === last)}
          {move("Last page", "»", last, start === last)}
        </div>
      )}
    </div>
  );
}
