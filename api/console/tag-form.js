// The fields of a tag, each under its name in the API. The node judges the values; the form reads
// numbers as people type them, and keeps out fields that cannot go together.
import { byId, html, show } from "./dom.js";
import { digitsOf, exact, sentence } from "./words.js";

const settings = ["description", "max_id", "max_value", "step", "max_step"];
// An empty limit is sent as 0, which clears it.
const limits = ["max_value", "max_step"];

// A reason not to save that is the console's own, worded as the node would.
export class Mistake extends Error {
  constructor(detail, field) {
    super(detail);
    this.field = field;
  }
}

const isNumeric = (control) => control.inputMode === "numeric";
const boxOf = (control) => control.closest(".field");

export class TagForm {
  #form = byId("tag-form");
  #controls = new Map([...this.#form.querySelectorAll("[name]")].map((control) => [control.name, control]));
  // What each field held when the form was filled.
  #initial;

  constructor() {
    show(byId("time-zones"), ...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => html("option", { value })));
    for (const [name, control] of this.#controls) {
      (control.closest("label") ?? control).after(html("p", { id: `${name}-error`, class: "error", role: "alert" }));
      boxOf(control).querySelector("small")?.setAttribute("id", `${name}-hint`);
      control.setAttribute("aria-describedby", `${name}-error ${name}-hint`);
    }
    this.#form.addEventListener("input", ({ target }) => {
      this.#mark(target, "");
      this.#followKind();
    });
  }

  get name() {
    return this.#controls.get("biz_tag").value.trim();
  }

  // tag is undefined for a new one.
  fill(tag, readOnly) {
    this.#form.reset();
    this.clearFaults();
    this.#set("format.time_zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
    if (tag) {
      for (const name of settings) this.#set(name, tag[name]);
      this.#setKind(tag);
    }
    const maxID = boxOf(this.#controls.get("max_id"));
    show(maxID.querySelector("label"), tag ? "Max ID" : "First ID");
    show(maxID.querySelector("small"), tag ? `The next ID that no node has taken${tag.period ? ` in ${tag.period}` : ""}. It only moves up.` : "Where the counter begins.");
    boxOf(this.#controls.get("biz_tag")).hidden = tag !== undefined;
    byId("settings").disabled = readOnly;
    byId("kind").disabled = tag !== undefined;
    this.#initial = this.#values();
    this.#followKind();
  }

  // Shows what a removed tag leaves to the next of its name, and returns a function that takes
  // that back. A limit that the user has typed stays.
  inherit(removed) {
    const before = this.#values();
    for (const name of limits) if (before.get(name) === "") this.#set(name, removed[name]);
    this.#setKind(removed);
    byId("kind").disabled = true;
    this.#followKind();
    const inherited = this.#values();
    return () => {
      for (const [name, value] of this.#values()) if (value === inherited.get(name)) this.#put(name, before.get(name));
      byId("kind").disabled = false;
      this.#followKind();
    };
  }

  // Only what the user changed: a busy tag's max_id has moved on since the form was filled.
  changes() {
    const changes = {};
    for (const name of settings) {
      const control = this.#controls.get(name);
      const initial = this.#initial.get(name);
      if (control.value === initial) continue;
      const value = this.#read(name);
      if (value === "" && isNumeric(control) && !limits.includes(name)) throw new Mistake(`${name} is required`, name);
      if (!isNumeric(control) || value !== digitsOf(initial)) changes[name] = limits.includes(name) ? value || "0" : value;
    }
    return changes;
  }

  // All of a new tag but its name.
  fields() {
    const fields = { max_value: "0", max_step: "0" };
    for (const [name, control] of this.#controls) {
      if (name === "biz_tag" || name === "format" || control.disabled || boxOf(control).hidden) continue;
      const value = this.#read(name);
      if (value === "" && name === "format.digits") throw new Mistake(`${name} is required`, name);
      if (value === "" && name === "format.template") throw new Mistake(`${name} needs {N}, the counter`, name);
      if (value === "") continue;
      if (name.startsWith("format.")) (fields.format ??= {})[name.slice("format.".length)] = value;
      else fields[name] = value;
    }
    return fields;
  }

  // Puts a fault by its field, or by the buttons if it has none on show.
  showFault({ field, message }) {
    const control = this.#controls.get(field);
    if (!control?.checkVisibility() || control.matches(":disabled")) {
      show(byId("editor-error"), this.inLabels(message));
      return;
    }
    this.#mark(control, this.inLabels(message));
    control.focus();
    boxOf(control).scrollIntoView({ block: "nearest" });
  }

  clearFaults() {
    for (const control of this.#controls.values()) this.#mark(control, "");
    show(byId("editor-error"));
  }

  // Puts a detail in the form's words. What it quotes is a user's, and stays.
  inLabels(detail) {
    const words = /"(?:[^"\\]|\\.)*"|^[a-z_.]+|\bformat\.[a-z_]+|\bmax_[a-z]+|(?<= )\d{4,}(?=[ ,;]|$)|; change it with PATCH.*/g;
    return sentence(detail.replace(words, (word, at) => {
      if (word.startsWith(";")) return "";
      if (/^\d/.test(word)) return /(period|one,) $/.test(detail.slice(0, at)) ? word : exact(word);
      return this.#controls.get(word)?.labels[0].textContent ?? word;
    }));
  }

  #mark(control, fault) {
    control.ariaInvalid = fault !== "";
    show(byId(`${control.name}-error`), fault);
  }

  #values() {
    return new Map([...this.#controls].map(([name, control]) => [name, control.type === "checkbox" ? control.checked : control.value]));
  }

  #read(name) {
    const control = this.#controls.get(name);
    if (control.type === "checkbox") return control.checked;
    const text = control.value.trim();
    if (!isNumeric(control) || text === "") return text;
    const digits = digitsOf(text);
    if (digits === undefined) throw new Mistake(`${name} must be a whole number, such as 10,000`, name);
    return digits;
  }

  #put(name, value) {
    const control = this.#controls.get(name);
    control[control.type === "checkbox" ? "checked" : "value"] = value;
  }

  #set(name, value = "") {
    this.#put(name, value !== "" && isNumeric(this.#controls.get(name)) ? exact(value) : value);
  }

  #setKind({ strict, format }) {
    this.#set("strict", strict);
    this.#set("format", format && (format.template ? "template" : "short"));
    for (const name of this.#controls.keys()) if (name.startsWith("format.")) this.#set(name, format?.[name.slice("format.".length)]);
  }

  #followKind() {
    const control = (name) => this.#controls.get(name);
    const form = control("format").value;
    const dated = form === "short" ? control("format.date").value !== "" : /\{(YYYY|YY|MM|DD)\}/i.test(control("format.template").value);
    const applies = { prefix: form === "short", date: form === "short", template: form === "template", time_zone: dated, reset: dated };
    for (const name of this.#controls.keys()) {
      if (name.startsWith("format.")) boxOf(control(name)).hidden = form === "" || applies[name.slice("format.".length)] === false;
    }
    show(byId("format.alphabet-hint"),
      control("format.alphabet").value === "base62" && "Needs a case-sensitive column: MySQL's default takes a1 and A1 for the same ID.");
    const scrambled = form !== "" && control("format.scramble").checked && !control("strict").checked;
    control("format.scramble").disabled = control("strict").checked;
    control("strict").disabled = control("max_value").disabled = scrambled;
  }
}
