import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatTime, MARK_NAMES, markClass } from "../../trace/format.js";
import { includesFolded } from "../../trace/search.js";
import { Mark, placeOf, type SessionTrace } from "../../trace/trace.js";
import { isTyping, useEvent } from "../browser/hooks.js";
import { boxOf, draw } from "./draw.js";
import { type Pick, stepFault, stepObject, unitAt } from "./pick.js";
import { AXIS_HEIGHT, type Landmarks, Scene } from "./scene.js";
import type { Place } from "./viewport.js";

const MAX_LANES = 8;
const ZOOM_STEP = 2;
const PAN_STEP = 0.1;
/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;

interface Props {
  readonly session: SessionTrace;
  readonly place: Place;
  readonly landmarks: Landmarks;
  readonly now: number;
  readonly live: boolean;
  readonly select: (seq: number | undefined, time?: number) => void;
  /** The zoom has changed. */
  readonly redraw: () => void;
}

export function Timeline({ session, place, landmarks, now, live, select, redraw }: Props): JSX.Element {
  const { viewport, selected } = place;
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<{ x: number; moved: boolean } | undefined>(undefined);
  const scrolledTo = useRef<number | undefined>(undefined);
  const [filter, setFilter] = useState("");
  const [, setChanges] = useState(0);

  const selection = selected === undefined ? undefined : placeOf(session, selected);
  const first = session.lanes.filter(({ label }) => includesFolded(label, filter)).slice(0, MAX_LANES);
  const lanes = session.lanes.filter((lane) => lane.id === selection?.lane || first.includes(lane));
  const sceneOf = ({ clientWidth }: HTMLCanvasElement): Scene =>
    new Scene(session, lanes, viewport, clientWidth, now, landmarks);
  useLayoutEffect(() => {
    const frame = canvas.current?.parentElement;
    if (!canvas.current || !frame) return;
    const scene = sceneOf(canvas.current);
    draw(canvas.current, scene, selected);
    const box = selected === undefined || selected === scrolledTo.current ? undefined : boxOf(scene, selected);
    if (!box) return;
    scrolledTo.current = selected;
    const isHidden =
      box.top < frame.scrollTop + AXIS_HEIGHT || box.top + box.height > frame.scrollTop + frame.clientHeight;
    if (isHidden) frame.scrollTop = box.top - frame.clientHeight / 2;
  });
  useEffect(() => {
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setChanges((count) => count + 1)));
    if (canvas.current) observer.observe(canvas.current);
    return (): void => observer.disconnect();
  }, []);

  const go = (pick: Pick | undefined): void => pick && select(pick.seq, pick.time);
  const zoom = (factor: number): void =>
    selection && viewport.mode !== "follow" ? viewport.zoomAround(factor, selection.time) : viewport.zoom(factor);
  const keys: Record<string, () => void> = {
    arrowleft: () => viewport.pan(-PAN_STEP),
    arrowright: () => viewport.pan(PAN_STEP),
    "+": () => zoom(1 / ZOOM_STEP),
    "=": () => zoom(1 / ZOOM_STEP),
    "-": () => zoom(ZOOM_STEP),
    "0": () => viewport.setMode("fit"),
    f: () => viewport.setMode(viewport.mode === "follow" ? "free" : "follow"),
    ",": () => go(stepObject(session, selected, viewport.start, -1)),
    ".": () => go(stepObject(session, selected, viewport.start, 1)),
    p: () => go(stepFault(session, selected, viewport.start, -1)),
    n: () => go(stepFault(session, selected, viewport.start, 1)),
    escape: () => select(undefined),
  };
  const press = (key: string): void => {
    keys[key]?.();
    redraw();
  };

  useEvent(document, "keydown", (event: KeyboardEvent) => {
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(keys, key) || isTyping(event)) return;
    event.preventDefault();
    press(key);
  });
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    if (event.shiftKey) {
      canvas.current?.parentElement?.scrollBy(0, event.deltaY || event.deltaX);
      return;
    }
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
      <div class="row toolbar">
        <span class="muted range title">
          {formatTime(Math.max(0, viewport.start))} – {formatTime(viewport.end)}
        </span>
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
        {tool("−", "-", { "aria-label": "Zoom out" })}
        {tool("+", "+", { "aria-label": "Zoom in" })}
        {tool("Fit", "0", { "aria-pressed": viewport.mode === "fit" })}
        {live && tool("Follow", "f", { "aria-pressed": viewport.mode === "follow" })}
      </div>
      <div class="frame" onScroll={() => setChanges((count) => count + 1)}>
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label={`Timeline of ${lanes.map(({ label }) => label).join(", ") || "no track yet"}. Arrow keys pan.`}
          {...{ onWheel, onPointerDown, onPointerMove, onPointerUp, onPointerCancel: onPointerUp }}
        />
      </div>
      <ul class="legend">
        {Object.values(Mark).map((mark) => (
          <li key={mark} class={markClass(mark)}>
            {MARK_NAMES[mark]}
          </li>
        ))}
      </ul>
    </section>
  );
}
