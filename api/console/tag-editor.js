// The dialogs that add, change and remove a tag. The node judges the values; the form only keeps
// out fields that cannot go together.
import { byId, html, onSubmit, show } from "./dom.js";
import { idPattern } from "./words.js";

// How each field is sent. IDs stay strings, so that they stay exact; 0 clears a limit.
const encoders = {
  description: String,
  max_id: String,
  max_value: (text) => text || "0",
  step: Number,
  max_step: Number,
};

export class TagEditor {
  #api;
  #changed;
  #dialog = byId("editor");
  #form = byId("tag-form");
  #fields = this.#form.elements;
  // The tag being changed, or undefined for a new one.
  #tag;
  #waiting = false;

  // changed is called after each success, with the name of the tag if it is new.
  constructor(api, changed) {
    this.#api = api;
    this.#changed = changed;
    show(byId("time-zones"), ...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => html("option", { value })));
    this.#form.addEventListener("input", () => this.#followKind());
    onSubmit(this.#form, () => this.#send(() => this.#save()));
    byId("cancel-edit").addEventListener("click", () => this.#dialog.close());
    byId("remove-tag").addEventListener("click", () => byId("removal").showModal());
    byId("confirm-removal").addEventListener("click", () => this.#send(() => this.#remove()));
  }

  open(tag) {
    const fields = this.#fields;
    this.#tag = tag;
    this.#form.reset();
    fields.time_zone.value = tag ? "" : Intl.DateTimeFormat().resolvedOptions().timeZone;
    for (const [name, value] of Object.entries({ ...tag, ...tag?.format, formatted: Boolean(tag?.format) })) {
      const field = fields.namedItem(name);
      if (field?.type === "checkbox") field.checked = value;
      else if (field?.name === name) field.value = value;
    }

    const adding = tag === undefined;
    show(byId("editor-title"), ...(adding ? ["Add a tag"] : ["Edit ", html("bdi", {}, tag.biz_tag)]));
    show(byId("removal-title"), "Remove ", html("bdi", {}, tag?.biz_tag), "?");
    show(byId("max-id-label"), adding ? "First ID" : "Max ID (only moves up)");
    show(byId("editor-error"));
    byId("name-field").hidden = byId("kind").disabled = !adding;
    byId("remove-tag").hidden = adding;
    fields.max_id.required = fields.step.required = !adding;
    this.#followKind();
    this.#dialog.showModal();
  }

  #followKind() {
    const fields = this.#fields;
    const formatted = fields.formatted.checked;
    const dated = formatted && fields.date.value !== "";
    const scrambled = formatted && fields.scramble.checked && !fields.strict.checked;
    byId("format").hidden = byId("format").disabled = !formatted;
    fields.time_zone.disabled = !dated;
    fields.max_id.disabled = dated;
    fields.scramble.disabled = fields.strict.checked;
    fields.strict.disabled = fields.max_value.disabled = scrambled;
    show(byId("pattern"), fields.digits.validity.valid && idPattern(this.#format()));
  }

  #format() {
    const { prefix, date, time_zone: zone, digits, scramble } = this.#fields;
    return {
      digits: Number(digits.value),
      ...(prefix.value && { prefix: prefix.value }),
      ...(date.value && { date: date.value, time_zone: zone.value }),
      ...(scramble.checked && !scramble.disabled && { scramble: true }),
    };
  }

  async #save() {
    const fields = this.#fields;
    // Only what the user changed: a busy tag's max_id has moved on since the dialog opened.
    const body = {};
    for (const [name, encode] of Object.entries(encoders)) {
      const { disabled, value } = fields[name];
      if (!disabled && value !== String(this.#tag?.[name] ?? "")) body[name] = encode(value);
    }
    if (this.#tag) {
      if (Object.keys(body).length > 0) await this.#api.changeTag(this.#tag.biz_tag, body);
      return undefined;
    }
    if (fields.formatted.checked) body.format = this.#format();
    const added = await this.#api.addTag({ ...body, biz_tag: fields.biz_tag.value, strict: fields.strict.checked });
    return added.biz_tag;
  }

  async #remove() {
    await this.#api.removeTag(this.#tag.biz_tag);
    // The button that opened the dialog is about to go with its row.
    this.#dialog.close();
    byId("add-tag").focus();
  }

  async #send(request) {
    if (this.#waiting) return;
    this.#waiting = true;
    try {
      const added = await request();
      this.#dialog.close();
      this.#changed(added);
    } catch (refusal) {
      show(byId("editor-error"), refusal.status === 403
        ? "Nothing was changed: this token can only read. Sign in with the admin token to change tags."
        : refusal.message);
    } finally {
      this.#waiting = false;
    }
  }
}
