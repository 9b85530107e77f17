import { render } from "preact";
import { App } from "./app.js";
import { Live } from "./live.js";
import { openRecording } from "./source.js";

const root = document.getElementById("app") as HTMLElement;
const recording = document.getElementById("recording");

if (recording) {
  try {
    const source = await openRecording(recording.textContent ?? "");
    recording.remove();
    root.replaceChildren();
    render(<App source={source} />, root);
  } catch {
    root.textContent = "The recording in this file is cut short or damaged. Export it again.";
  }
} else {
  const live = new Live();
  live.start();
  root.replaceChildren();
  render(<App source={live} />, root);
}
