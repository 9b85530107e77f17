import { printable } from "../../shared/text.js";
import { DIRECTIONS, formatDuration, formatTime } from "../../trace/format.js";
import { firstWhere, type Lane, Mark, messageOf, objectIndex } from "../../trace/trace.js";
import { drawCharts } from "./draw-charts.js";
import { drawGaps, drawLandmarks } from "./draw-landmarks.js";
import { drawObjects } from "./draw-objects.js";
import { isWait, Pen } from "./pen.js";
import { AXIS_HEIGHT, type Box, roundUp, type Scene, TITLE_HEIGHT } from "./scene.js";

const TICK_SPACING = 100;

function ticksOf(scene: Scene): { x: number; label: string }[] {
  const step = roundUp(TICK_SPACING / scene.pixelsPerMs);
  const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
  const first = Math.max(0, Math.ceil(scene.start / step));
  const times = Array.from({ length: Math.ceil(scene.end / step) - first }, (_, index) => (first + index) * step);
  return times.map((time) => ({ x: Math.round(scene.xOf(time)), label: formatTime(time, digits) }));
}

/** It stays at the `top` of what is in sight while the tracks scroll. */
function drawAxis(scene: Scene, pen: Pen, top: number): void {
  pen.use("card").fillRect(0, top, scene.width, AXIS_HEIGHT);
  for (const { x, label } of ticksOf(scene)) {
    pen.use("line").fillRect(x, top + 6, 1, AXIS_HEIGHT - 6);
    pen.text(label, x + 5, top + AXIS_HEIGHT / 2 + 1);
  }
}

function remarkOn({ from, gap }: Lane): string {
  return DIRECTIONS[from] + (gap?.ms === undefined ? "" : ` · longest gap ${formatDuration(gap.ms)}`);
}

function drawFrame(scene: Scene, pen: Pen): void {
  for (const { x } of ticksOf(scene)) pen.use("line", 0.55).fillRect(x, 0, 1, scene.height);
  for (const { top } of [scene.control, ...scene.lanes, scene.throughput, scene.queue]) {
    pen.use("line").fillRect(0, top, scene.width, 1);
  }
  const title = (top: number, name: string, remark: string): void => {
    const y = top + TITLE_HEIGHT / 2 + 1;
    pen.text(remark, pen.text(name, 10, y, "text", 600, scene.width * 0.6) + 10, y);
  };
  title(scene.control.top, "Control", "from the client above, from the relay below");
  for (const { top, lane } of scene.lanes) title(top, lane.label, remarkOn(lane));
}

function drawMessages(scene: Scene, pen: Pen): void {
  const lastLeft = new Map<string, number>();
  // Newest first, so that each label knows how much room it has.
  for (const message of scene.session.messages.toReversed()) {
    const { left, right, top, height } = scene.messageBox(message);
    const { event, mark } = message;
    const room = (lastLeft.get(event.from) ?? Number.POSITIVE_INFINITY) - right;
    if (right < 0 || left > scene.width || (room < -2 && mark === Mark.None)) continue;
    lastLeft.set(event.from, left);
    pen.use(mark).fillRect(Math.max(0, left), top, Math.min(scene.width, right) - Math.max(0, left), height);
    if (!isWait(mark)) pen.glyph(mark, left + 1, top + height / 2);
    const name = printable(event.message.type);
    if (room > name.length * 8 + 10) pen.text(name, right + 6, top + height / 2 + 1);
  }
}

/** What happened to a whole stream or session. */
function drawNotes(scene: Scene, pen: Pen): void {
  const { notes } = scene.session;
  const lastX = new Map<number, number>();
  const first = firstWhere(notes.length, (index) => (notes[index]?.time as number) >= scene.start);
  for (let index = first, note = notes[index]; note && note.time <= scene.end; note = notes[++index]) {
    const box = note.unit === undefined ? scene.noteBox(note) : undefined;
    const strip = (box?.top ?? 0) * 16 + note.mark;
    if (!box || box.left - (lastX.get(strip) ?? Number.NEGATIVE_INFINITY) < 6) continue;
    lastX.set(strip, box.left);
    pen.use(note.mark).fillRect(box.left, box.top, 1.5, box.height);
    pen.glyph(note.mark, box.left + 0.75, box.top + 2);
  }
}

export function boxOf(scene: Scene, seq: number): Box | undefined {
  const { session } = scene;
  const index = objectIndex(session, seq);
  if (index !== undefined) return scene.objectBox(index);
  const message = messageOf(session, seq);
  if (message) return scene.messageBox(message);
  const change = scene.landmarks.changes.find((each) => each.seq === seq);
  if (change) return scene.changeBox(change);
  const note = session.notes.find((each) => each.seq === seq);
  return note && scene.noteBox(note);
}

export function draw(canvas: HTMLCanvasElement, scene: Scene, selected: number | undefined): void {
  const ratio = devicePixelRatio;
  const [width, height] = [Math.round(scene.width * ratio), Math.round(scene.height * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.style.height = `${scene.height}px`;
  const context = canvas.getContext("2d");
  if (!context || width === 0) return;
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, scene.width, scene.height);

  const pen = new Pen(context);
  drawFrame(scene, pen);
  drawGaps(scene, pen);
  drawLandmarks(scene, pen);
  drawObjects(scene, pen);
  drawMessages(scene, pen);
  drawNotes(scene, pen);
  drawCharts(scene, pen);
  const box = selected === undefined ? undefined : boxOf(scene, selected);
  if (box) {
    context.lineWidth = 1.5;
    context.beginPath();
    context.roundRect(box.left - 6, box.top - 6, box.right - box.left + 12, box.height + 11, 4);
    pen.use("text").stroke();
  }
  drawAxis(scene, pen, Math.floor(canvas.parentElement?.scrollTop ?? 0));
}
