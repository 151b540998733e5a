// How to call a tag, ready to copy.
import { byId, html, quoted, show } from "./dom.js";
import { exact } from "./words.js";

export function showUsage(tag, live, status, isNew) {
  // Within single quotes a shell reads nothing but the next one.
  const name = encodeURIComponent(tag.biz_tag).replaceAll("'", "%27");
  const url = new URL(`../api/segment/get/${name}`, location.href);
  url.username = url.password = "";
  const curl = status.get_needs_token ? 'curl -H "Authorization: Bearer $TOKEN"' : "curl";
  const held = live?.ranges?.map(({ next, end }) => `${exact(next)} to ${exact(BigInt(end) - 1n)}`);

  show(byId("usage-title"), isNew ? "Added " : "Use ", quoted(tag.biz_tag));
  byId("calls").replaceChildren(call("Get an ID", `${curl} '${url}'`), call("Get 100, one a line", `${curl} '${url}?count=100'`));
  show(byId("usage-note"),
    !status.standalone && "Any node of the cluster answers these. ",
    status.get_needs_token && "Set TOKEN to a token that can get this tag's IDs. ",
    held && `This node now holds the counter's values ${held.join(" and ")}.`);
  byId("usage").showModal();
}

function call(title, command) {
  const code = html("code", {}, command);
  const button = html("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(code);
    // navigator.clipboard is absent over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  return html("section", { "aria-label": title }, html("h3", {}, title), code, button);
}
