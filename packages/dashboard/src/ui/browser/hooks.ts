import { useLayoutEffect, useRef } from "preact/hooks";

/** Listens for as long as the component is there, with the listener of its latest render. */
export function useEvent<Kind extends Event>(target: EventTarget, type: string, listener: (event: Kind) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const listen = (event: Event): void => latest.current(event as Kind);
    target.addEventListener(type, listen);
    return (): void => target.removeEventListener(type, listen);
  }, [target, type]);
}

/** Whether a key is meant for a field, a dialog or the browser, and so is no shortcut. */
export function isTyping({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  const fields = "dialog, textarea, select, input:not([type=checkbox])";
  return ctrlKey || metaKey || altKey || (target instanceof Element && target.closest(fields) !== null);
}
