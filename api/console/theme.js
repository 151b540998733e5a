// Light or dark: the system's choice, until the user makes one.
import { byId } from "./dom.js";

const storageKey = "frond.theme";

export function startTheme() {
  const button = byId("theme");
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem(storageKey) ?? (systemDark.matches ? "dark" : "light")) === "dark";

  function apply() {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    button.textContent = isDark() ? "Light theme" : "Dark theme";
  }

  button.addEventListener("click", () => {
    localStorage.setItem(storageKey, isDark() ? "light" : "dark");
    apply();
  });
  systemDark.addEventListener("change", apply);
  apply();
}
