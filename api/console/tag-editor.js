// The dialog that adds, shows, changes and removes a tag.
import { byId, html, onSubmit, quoted, show } from "./dom.js";
import { afterTyping, latestOnly } from "./poll.js";
import { ask } from "./question.js";
import { Mistake, TagForm } from "./tag-form.js";
import { exact, idPattern } from "./words.js";

// How the node ends a refusal that confirming would lift.
const unconfirmed = "; if that is meant";

export class TagEditor {
  #api;
  #listener;
  #dialog = byId("editor");
  #form = new TagForm();
  // One opening of the dialog. An answer that comes after it has ended must leave the form alone.
  // tag is undefined for a new one; removed is the tag that had its name, if one did.
  #visit;
  #sample = latestOnly(showSample, (fault) => show(byId("sample"), `No sample. ${this.#form.inLabels(fault.message)}`));

  // listener.changed hears of each success, with the tag if it is new. listener.introduce is also
  // given a new tag, unless the user has moved on.
  constructor(api, listener) {
    this.#api = api;
    this.#listener = listener;
    byId("tag-form").addEventListener("input", afterTyping(() => this.#preview()));
    onSubmit(byId("tag-form"), () => this.#send("saved", (visit) => (visit.tag ? this.#change(visit) : this.#add(visit))));
    byId("cancel-edit").addEventListener("click", () => this.#dialog.close());
    byId("remove-tag").addEventListener("click", () => this.#send("removed", (visit) => this.#remove(visit)));
  }

  open(tag, readOnly = false) {
    this.#visit = { tag, readOnly, waiting: false };
    this.#form.fill(tag, readOnly);
    show(byId("editor-title"), ...(tag ? [!readOnly && "Edit ", html("bdi", {}, tag.biz_tag)] : ["Add a tag"]));
    show(byId("revival"));
    this.#sample(Promise.resolve());
    this.#showButtons();
    this.#dialog.showModal();
    this.#dialog.scrollTop = 0;
  }

  #showButtons() {
    const { tag, readOnly, waiting } = this.#visit;
    byId("remove-tag").hidden = !tag || readOnly;
    byId("save-tag").hidden = readOnly;
    byId("save-tag").ariaDisabled = waiting;
    show(byId("save-tag"), waiting ? "Waiting…" : "Save");
    // A request that has been sent cannot be cancelled.
    show(byId("cancel-edit"), readOnly || waiting ? "Close" : "Cancel");
  }

  #isOpen(visit) {
    return this.#visit === visit && this.#dialog.open;
  }

  async #preview() {
    const visit = this.#visit;
    if (visit.tag || visit.waiting) return;
    // Saving asks again, and reports a failure.
    await this.#followName(visit).catch(() => {});
    if (this.#isOpen(visit)) this.#sample(this.#askSample(visit));
  }

  async #askSample({ removed }) {
    const fields = this.#form.fields();
    if (removed && BigInt(removed.max_id ?? 0) > BigInt(fields.max_id ?? 0)) fields.max_id = removed.max_id;
    return { ...(await this.#api.sample(fields)), format: fields.format };
  }

  // Shows what the name in the form has left from an earlier use. Resolves to whether that changed the form.
  async #followName(visit) {
    const { name } = this.#form;
    if (name === visit.followed) return false;
    const removed = name === "" ? undefined : await this.#api.removedTag(name);
    if (!this.#isOpen(visit) || name !== this.#form.name) return false;
    if (name === visit.followed) return removed !== undefined;

    const changed = removed !== undefined || visit.removed !== undefined;
    visit.disinherit?.();
    Object.assign(visit, { followed: name, removed, disinherit: removed && this.#form.inherit(removed) });
    show(byId("revival"), ...(removed ? describeRemoved(removed) : []));
    return changed;
  }

  async #add(visit) {
    const body = { biz_tag: this.#form.name, ...this.#form.fields() };
    if (body.biz_tag === "") throw new Mistake("biz_tag is required", "biz_tag");
    if (await this.#followName(visit)) {
      this.#sample(this.#askSample(visit));
      throw new Mistake("The form has changed to suit this name. Check it, and save again.");
    }
    // The form may have closed before it could show a removed tag's limits. Left out, they are kept.
    if (!visit.removed) for (const limit of ["max_value", "max_step"]) if (body[limit] === "0") delete body[limit];

    const added = await this.#api.addTag(body);
    if (this.#finish(visit, added)) this.#listener.introduce(added);
  }

  async #change(visit) {
    const { biz_tag: name, period } = visit.tag;
    const changes = this.#form.changes();
    // The period may have ended since the form was filled.
    if (changes.max_id && period) changes.period = period;
    try {
      if (Object.keys(changes).length > 0) await this.#api.changeTag(name, changes, false);
    } catch (refusal) {
      const end = refusal.message.lastIndexOf(unconfirmed);
      if (refusal.status !== 409 || end < 0) throw refusal;
      const effect = refusal.message.slice(0, end);
      if (!this.#isOpen(visit)) throw new Mistake(effect);
      if (!await ask(["Change ", quoted(name), " all the same?"], this.#form.inLabels(effect), "Change it")) return;
      await this.#api.changeTag(name, changes, true);
    }
    this.#finish(visit);
  }

  async #remove(visit) {
    const name = visit.tag.biz_tag;
    const effect = "Within five seconds every node answers 404 for it. Added again, it keeps its kind and its limits, and continues above the IDs it has issued.";
    if (!await ask(["Remove ", quoted(name), "?"], effect, "Remove")) return;
    await this.#api.removeTag(name);
    // The button that opened the dialog is about to go with its row.
    if (this.#finish(visit)) byId("add-tag").focus();
  }

  // Returns whether the user was still waiting.
  #finish(visit, added) {
    const open = this.#isOpen(visit);
    if (open) this.#dialog.close();
    else report("notice", quoted(visit.name), ` was ${visit.done}.`);
    this.#listener.changed(added);
    return open;
  }

  async #send(done, request) {
    const visit = this.#visit;
    if (visit.waiting) return;
    Object.assign(visit, { waiting: true, done, name: visit.tag?.biz_tag ?? this.#form.name });
    this.#form.clearFaults();
    this.#showButtons();
    try {
      await request(visit);
    } catch ({ status, field, message }) {
      if (status === 0) message += ` The tag may have been ${done} all the same.`;
      if (this.#isOpen(visit)) this.#form.showFault({ field, message });
      else report("error", quoted(visit.name), status === 0 ? ": " : ` was not ${done}. `, this.#form.inLabels(message));
    } finally {
      visit.waiting = false;
      this.#showButtons();
    }
  }
}

function showSample(sample) {
  if (!sample) return show(byId("sample"));
  const { id, last, format } = sample;
  show(byId("sample"), format?.scramble ? "IDs look like " : "The first ID is ", html("code", {}, id), ` · the counter ends at ${exact(last)}`);
}

function describeRemoved({ biz_tag: name, strict, format, max_id: maxID, max_value: last, max_step: largest }) {
  const limits = [last && `Last ID was ${exact(last)}`, largest && `Largest range was ${exact(largest)}`].filter(Boolean);
  return [
    quoted(name), ` was removed, and keeps its kind: ${strict ? "strict, " : ""}`, format ? html("code", {}, idPattern(format)) : "bare numbers", ".",
    maxID > 0 && ` Its counter goes on from ${exact(maxID)} at the least.`,
    limits.length > 0 && ` Its ${limits.join(", and its ")}.`,
  ];
}

// Tells how a request ended whose form has been closed.
function report(tone, ...content) {
  const dismiss = html("button", { type: "button" }, "Dismiss");
  const line = html("p", { class: tone }, html("span", {}, ...content), dismiss);
  dismiss.addEventListener("click", () => {
    line.remove();
    byId("search").focus();
  });
  byId("outcomes").append(line);
}
