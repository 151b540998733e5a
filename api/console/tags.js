// The table of tags: search, paging, and the buffers of the tags on the page.
import { byId, html, show } from "./dom.js";
import { latestOnly } from "./poll.js";
import { TagEditor } from "./tag-editor.js";
import { TagRow } from "./tag-row.js";
import { counted } from "./words.js";

const pageSize = 20;
const typingPauseMs = 200;

export class TagTable {
  #api;
  #editor;
  #rows = new Map();
  #buffers = new Map();
  // The `after` of each page up to the one on show, and of the one beyond it.
  #trail = [""];
  #next = "";
  // A new tag, which may sort onto any page, until it has been shown.
  #added;
  #listFails = false;
  #load = latestOnly((page) => this.#showPage(page), (refusal) => {
    this.#listFails = true;
    show(byId("tags-error"), refusal.message);
    this.#showInUse();
  });

  constructor(api) {
    this.#api = api;
    this.#editor = new TagEditor(api, (added) => {
      this.#added = added;
      this.refresh();
    });

    const search = byId("search");
    let pause;
    search.addEventListener("input", () => {
      clearTimeout(pause);
      pause = setTimeout(() => this.#turnTo([""]), typingPauseMs);
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, dialog")) return;
      event.preventDefault();
      search.focus();
    });
    byId("add-tag").addEventListener("click", () => this.#editor.open());
    byId("next-page").addEventListener("click", () => this.#next && this.#turnTo([...this.#trail, this.#next]));
    byId("previous-page").addEventListener("click", () => this.#trail.length > 1 && this.#turnTo(this.#trail.slice(0, -1)));
  }

  refresh() {
    return this.#load(this.#api.tags({ q: byId("search").value.trim(), limit: pageSize, after: this.#trail.at(-1) }));
  }

  async showBuffers(status) {
    const buffers = new Map(status.tags.map((live) => [live.biz_tag, live]));
    // The status lists only the busiest tags.
    if (status.segment?.tags_in_use > buffers.size) {
      const unlisted = [...this.#rows.keys()].filter((name) => !buffers.has(name));
      for (const live of await this.#api.buffersOf(unlisted)) buffers.set(live.biz_tag, live);
    }
    this.#buffers = buffers;
    if (this.#listFails) this.#showInUse();
    else this.#draw();
  }

  #turnTo(trail) {
    this.#trail = trail;
    this.#next = "";
    return this.refresh();
  }

  #showPage({ tags, next }) {
    const added = this.#added;
    this.#added = undefined;
    if (added !== undefined && !tags.some((tag) => tag.biz_tag === added)) {
      byId("search").value = added;
      return this.#turnTo([""]);
    }
    if (tags.length === 0 && this.#trail.length > 1) return this.#turnTo(this.#trail.slice(0, -1));

    this.#next = next;
    this.#listFails = false;
    this.#showRows(tags);

    const page = this.#trail.length;
    const paged = page > 1 || next !== "";
    byId("pager").hidden = !paged;
    // Not `disabled`, which would drop the focus on reaching the last page.
    byId("previous-page").ariaDisabled = page === 1;
    byId("next-page").ariaDisabled = next === "";
    show(byId("tags-error"));
    show(byId("tags-summary"), paged ? `Page ${page}` : summary(tags.length));
    show(byId("formatted-tags"), ...tags.filter((tag) => tag.format).map((tag) => html("option", { value: tag.biz_tag })));
  }

  // The list comes from the database, and the buffers matter most when that is down.
  #showInUse() {
    const search = byId("search").value.trim().toLowerCase();
    const urgency = (live) => live.seconds_left ?? Number.MAX_VALUE;
    this.#showRows([...this.#buffers.values()]
      .filter((live) => live.biz_tag.toLowerCase().includes(search))
      .sort((a, b) => urgency(a) - urgency(b))
      .slice(0, pageSize)
      .map(({ biz_tag, kind }) => this.#rows.get(biz_tag)?.tag ?? { biz_tag, strict: kind === "strict" }));
    byId("pager").hidden = true;
    show(byId("tags-summary"), "Showing the tags in use on this node, with the least time left first.");
  }

  #showRows(tags) {
    this.#rows = new Map(tags.map((tag) => {
      const row = this.#rows.get(tag.biz_tag) ?? new TagRow(tag.biz_tag, (current) => this.#editor.open(current));
      row.tag = tag;
      return [tag.biz_tag, row];
    }));
    this.#draw();
    place([...this.#rows.values()].map((row) => row.element));
  }

  #draw() {
    for (const [name, row] of this.#rows) row.draw(this.#buffers.get(name));
  }
}

function summary(count) {
  if (count > 0) return counted(count, "tag");
  return byId("search").value.trim() ? "No tag matches." : "There are no tags yet.";
}

// Moves no row that stays, because moving an element takes the focus off it.
function place(rows) {
  const body = byId("tag-rows");
  for (const old of [...body.children]) if (!rows.includes(old)) old.remove();
  rows.forEach((row, i) => body.children[i] === row || body.insertBefore(row, body.children[i] ?? null));
}
