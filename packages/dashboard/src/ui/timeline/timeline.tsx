import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatTime, MARK_NAMES, markClass } from "../../trace/format.js";
import { Mark, type SessionTrace } from "../../trace/trace.js";
import { draw } from "./draw.js";
import { type Pick, stepFault, stepObject, unitAt } from "./pick.js";
import { Scene } from "./scene.js";
import type { Viewport } from "./viewport.js";

const MAX_LANES = 8;
const ZOOM_STEP = 2;
const PAN_STEP = 0.1;
/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;

interface Props {
  readonly session: SessionTrace;
  readonly viewport: Viewport;
  readonly now: number;
  readonly live: boolean;
  readonly selected: number | undefined;
  readonly select: (seq: number | undefined, time?: number) => void;
}

export function Timeline({ session, viewport, now, live, selected, select }: Props): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<{ x: number; moved: boolean } | undefined>(undefined);
  const [filter, setFilter] = useState("");
  const [, setChanges] = useState(0);
  const redraw = (): void => setChanges((count) => count + 1);

  const matching = session.lanes.filter(({ label }) => label.includes(filter));
  const lanes = matching.slice(0, MAX_LANES);
  const sceneOf = (element: HTMLCanvasElement): Scene => new Scene(session, lanes, viewport, element.clientWidth, now);
  useLayoutEffect(() => {
    if (canvas.current) draw(canvas.current, sceneOf(canvas.current), selected);
  });
  useEffect(() => {
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setChanges((count) => count + 1)));
    if (canvas.current) observer.observe(canvas.current);
    return (): void => observer.disconnect();
  }, []);

  const go = (pick: Pick | undefined): void => pick && select(pick.seq, pick.time);
  const keys: Record<string, () => void> = {
    ArrowLeft: () => viewport.pan(-PAN_STEP),
    ArrowRight: () => viewport.pan(PAN_STEP),
    "+": () => viewport.zoom(1 / ZOOM_STEP),
    "=": () => viewport.zoom(1 / ZOOM_STEP),
    "-": () => viewport.zoom(ZOOM_STEP),
    "0": () => viewport.setMode("fit"),
    f: () => viewport.setMode(viewport.mode === "follow" ? "free" : "follow"),
    ",": () => go(stepObject(session, selected, viewport.start, -1)),
    ".": () => go(stepObject(session, selected, viewport.start, 1)),
    p: () => go(stepFault(session, selected, viewport.start, -1)),
    n: () => go(stepFault(session, selected, viewport.start, 1)),
    Escape: () => select(undefined),
  };
  const press = (key: string): void => {
    keys[key]?.();
    redraw();
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    press(event.key);
  };
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const width = canvas.current?.clientWidth ?? 1;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewport.pan(event.deltaX / width);
    else viewport.zoom(Math.exp(event.deltaY / 300), event.offsetX / width);
    redraw();
  };
  const onPointerDown = (event: PointerEvent): void => {
    canvas.current?.setPointerCapture(event.pointerId);
    drag.current = { x: event.clientX, moved: false };
  };
  const onPointerMove = ({ clientX }: PointerEvent): void => {
    const { current } = drag;
    if (!current || (!current.moved && Math.abs(clientX - current.x) < DRAG_PIXELS)) return;
    viewport.pan((current.x - clientX) / (canvas.current?.clientWidth ?? 1));
    drag.current = { x: clientX, moved: true };
    redraw();
  };
  const onPointerUp = ({ type, offsetX, offsetY }: PointerEvent): void => {
    if (type === "pointerup" && drag.current?.moved === false && canvas.current) {
      const scene = sceneOf(canvas.current);
      const seq = unitAt(scene, offsetX, offsetY);
      select(seq, seq === undefined ? undefined : scene.start + offsetX / scene.pixelsPerMs);
    }
    drag.current = undefined;
  };

  const tool = (label: string, key: string, more?: object): JSX.Element => (
    <button type="button" onClick={() => press(key)} {...more}>
      {label}
    </button>
  );
  return (
    <section class="card timeline" aria-label="Timeline">
      <div class="row wrap toolbar">
        <ul class="legend">
          {Object.values(Mark).map((mark) => (
            <li key={mark} class={markClass(mark)}>
              {MARK_NAMES[mark]}
            </li>
          ))}
        </ul>
        {(session.lanes.length > 3 || filter !== "") && (
          <label class="muted">
            {lanes.length} of {session.lanes.length} tracks{" "}
            <input
              type="search"
              size={8}
              placeholder="Filter"
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
          </label>
        )}
        <span class="muted range">
          {formatTime(Math.max(0, viewport.start))} – {formatTime(viewport.end)}
        </span>
        {tool("−", "-", { "aria-label": "Zoom out" })}
        {tool("+", "+", { "aria-label": "Zoom in" })}
        {tool("Fit", "0", { "aria-pressed": viewport.mode === "fit" })}
        {live && tool("Follow", "f", { "aria-pressed": viewport.mode === "follow" })}
      </div>
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label={`Timeline of ${lanes.map(({ label }) => label).join(", ") || "no track yet"}. Arrow keys pan.`}
        {...{ onKeyDown, onWheel, onPointerDown, onPointerMove, onPointerUp, onPointerCancel: onPointerUp }}
      />
    </section>
  );
}
