// Signing in and out. The token lasts as long as the tab.
import { API } from "./api.js";
import { byId, onSubmit, show } from "./dom.js";
import { sentence } from "./words.js";

const storageKey = "frond.token";

// Resolves to an API whose token the node has accepted, and the node's status.
export function signIn() {
  const form = byId("sign-in");
  const input = byId("token");

  return new Promise((resolve) => {
    async function attempt(token) {
      const api = new API(token);
      let status;
      try {
        status = await api.status();
      } catch (refusal) {
        const rejected = refusal.status === 401 || refusal.status === 403;
        if (rejected) sessionStorage.removeItem(storageKey);
        ask(refusal.status === 401 ? "This node does not accept that token. Use its admin token or its read token." : sentence(refusal.message));
        return;
      }
      sessionStorage.setItem(storageKey, token);
      form.hidden = true;
      form.reset();
      byId("sign-out").hidden = false;
      resolve({ api, status });
    }

    function ask(reason) {
      form.hidden = false;
      show(byId("sign-in-error"), reason);
      input.focus();
      input.select();
    }

    onSubmit(form, () => attempt(input.value.trim()));
    byId("sign-out").addEventListener("click", signOut);
    const remembered = sessionStorage.getItem(storageKey);
    if (remembered) attempt(remembered);
    else ask("");
  });
}

// Reloading leaves no figure behind for whoever signs in next.
function signOut() {
  sessionStorage.removeItem(storageKey);
  location.reload();
}
