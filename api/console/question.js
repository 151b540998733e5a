// Asks before something that cannot be taken back.
import { byId, show } from "./dom.js";

// Resolves to whether the user chose action. Enter and Escape both decline.
export function ask(title, effect, action) {
  const dialog = byId("question");
  show(byId("question-title"), ...title);
  show(byId("question-effect"), effect);
  show(byId("agree"), action);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
