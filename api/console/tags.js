// The table of tags: order, search, paging, and the buffers of the tags on the page.
import { byId, html, quoted, show } from "./dom.js";
import { byUrgency } from "./outlook.js";
import { afterTyping, latestOnly } from "./poll.js";
import { TagEditor } from "./tag-editor.js";
import { TagRow } from "./tag-row.js";
import { showUsage } from "./usage.js";
import { counted, exact, sentence } from "./words.js";

const pageSize = 20;
// To find the fullest, the node reads every tag.
const fullestIntervalMs = 30000;

// The orders that only this node knows. The database gives the others.
const ownOrders = { rate: () => (a, b) => b.rate - a.rate, seconds_left: byUrgency };

export class TagTable {
  #api;
  #status;
  #editor;
  #rows = new Map();
  #buffers = new Map();
  // The `after` of each page up to the one on show, and of the one beyond it.
  #trail = [""];
  #next = "";
  #readAt = -Infinity;
  // A new tag, which may sort onto any page, until it has been shown.
  #added;
  #listFails = false;
  #load = latestOnly((page) => this.#showPage(page), (refusal) => this.#showFailure(refusal));

  constructor(api, status) {
    this.#api = api;
    this.#status = status;
    this.#editor = new TagEditor(api, {
      changed: (added) => {
        this.#added = added?.biz_tag;
        this.#refresh();
      },
      introduce: (tag) => showUsage(tag, undefined, this.#status, true),
    });

    const search = byId("search");
    search.addEventListener("input", afterTyping(() => this.#turnTo([""])));
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, dialog")) return;
      event.preventDefault();
      search.focus();
    });
    byId("order").addEventListener("change", () => this.#turnTo([""]));
    byId("add-tag").addEventListener("click", () => this.#editor.open());
    byId("next-page").addEventListener("click", () => this.#next && this.#turnTo([...this.#trail, this.#next]));
    byId("previous-page").addEventListener("click", () => this.#trail.length > 1 && this.#turnTo(this.#trail.slice(0, -1)));
    showRights(status);
  }

  async refreshIfDue() {
    if (byId("order").value !== "space_used" || performance.now() - this.#readAt >= fullestIntervalMs) await this.#refresh();
  }

  async showStatus(status) {
    const buffers = new Map(status.tags.map((live) => [live.biz_tag, live]));
    // The status lists only the busiest tags.
    if (status.segment?.tags_in_use > buffers.size) {
      const unlisted = [...this.#rows.keys()].filter((name) => !buffers.has(name));
      for (const live of await this.#api.buffersOf(unlisted)) buffers.set(live.biz_tag, live);
    }
    this.#status = status;
    this.#buffers = buffers;
    showRights(status);
    if (this.#listFails) this.#showInUse();
    else this.#draw();
  }

  #refresh() {
    return this.#load(this.#readPage(byId("order").value, this.#trail.at(-1)));
  }

  // Resolves to a page whose `listed` counts the tags that can be paged through.
  async #readPage(sort, after) {
    const q = byId("search").value.trim();
    if (!(sort in ownOrders)) {
      const page = await this.#api.tags({ q, sort, limit: pageSize, after });
      return { ...page, listed: page.total, note: sort === "space_used" && `, read every ${fullestIntervalMs / 1000} s` };
    }
    const names = this.#inUse(ownOrders[sort]).map((live) => live.biz_tag);
    const end = Number(after) + pageSize;
    const { total } = await this.#api.tags({ q, limit: 1 });
    const { tags: known, segment } = this.#status;
    return {
      tags: await this.#api.tagsNamed(names.slice(Number(after), end)),
      next: end < names.length ? String(end) : "",
      total,
      listed: names.length,
      note: `${q ? " with that name" : ""} in use on this node${segment.tags_in_use > known.length ? `, of its ${exact(known.length)} busiest` : ""}`,
    };
  }

  #inUse(order) {
    const search = byId("search").value.trim().toLowerCase();
    return this.#status.tags.filter((live) => live.biz_tag.toLowerCase().includes(search)).sort(order(this.#status));
  }

  #turnTo(trail) {
    this.#trail = trail;
    this.#next = "";
    return this.#refresh();
  }

  #showPage({ tags, next, total, listed, note }) {
    const added = this.#added;
    this.#added = undefined;
    if (added !== undefined && !tags.some((tag) => tag.biz_tag === added)) {
      byId("search").value = added;
      byId("order").value = "biz_tag";
      return this.#turnTo([""]);
    }
    if (tags.length === 0 && this.#trail.length > 1) return this.#turnTo(this.#trail.slice(0, -1));

    this.#next = next;
    this.#readAt = performance.now();
    this.#setListFails(false);
    this.#showRows(tags);

    const before = (this.#trail.length - 1) * pageSize;
    const paged = before > 0 || next !== "";
    const searching = byId("search").value.trim() !== "";
    byId("pager").hidden = !paged;
    // Not `disabled`, which would drop the focus on reaching the last page.
    byId("previous-page").ariaDisabled = before === 0;
    byId("next-page").ariaDisabled = next === "";
    show(byId("tags-error"));
    show(byId("tags-total"), exact(total), searching ? " found" : whose(this.#status));
    if (total === 0) show(byId("tags-summary"), searching ? "No tag matches." : "There are no tags yet.");
    else show(byId("tags-summary"), paged && `${exact(before + 1)} to ${exact(before + tags.length)} of `, counted(listed, "tag"), note);
  }

  #showFailure(refusal) {
    this.#readAt = -Infinity;
    // The top of the page says when the node itself is silent.
    show(byId("tags-error"), !byId("dashboard").classList.contains("stale") && sentence(refusal.message));
    if (refusal.status === 0) {
      byId("tags").classList.add("unlisted");
    } else {
      this.#setListFails(true);
      this.#showInUse();
    }
  }

  #setListFails(fails) {
    this.#listFails = fails;
    byId("tags").classList.toggle("unlisted", fails);
  }

  // The list comes from the database, and the buffers matter most when that is down.
  #showInUse() {
    const inUse = this.#inUse(byUrgency);
    this.#showRows(inUse.slice(0, pageSize).map(({ biz_tag, strict }) => this.#rows.get(biz_tag)?.tag ?? { biz_tag, strict }));
    byId("pager").hidden = true;
    show(byId("tags-total"));
    show(byId("tags-summary"), inUse.length > pageSize && `${pageSize} of `, counted(inUse.length, "tag"), " in use on this node, with the least time left first");
  }

  #showRows(tags) {
    const actions = {
      use: (tag) => showUsage(tag, this.#buffers.get(tag.biz_tag), this.#status, false),
      open: (tag) => this.#editor.open(tag, this.#status.access !== "admin"),
    };
    this.#rows = new Map(tags.map((tag) => {
      const row = this.#rows.get(tag.biz_tag) ?? new TagRow(actions);
      row.tag = tag;
      return [tag.biz_tag, row];
    }));
    this.#draw();
    place([...this.#rows.values()].map((row) => row.element));
  }

  #draw() {
    for (const [name, row] of this.#rows) row.draw(this.#buffers.get(name), this.#status);
  }
}

function whose({ token, standalone }) {
  if (token.tags) return " for this token";
  return standalone ? " in all" : " in the cluster";
}

function showRights({ access, token }) {
  const patterns = token.tags?.flatMap((pattern) => [", ", html("code", {}, pattern)]).slice(1);
  byId("add-tag").hidden = access !== "admin";
  show(byId("token-limits"),
    access !== "admin" && "Read-only: this token cannot add, edit or remove tags. ",
    patterns && html("span", {}, "The token ", quoted(token.name), " sees only its own tags: ", ...patterns));
}

// Gives the focus back, because moving an element takes it off.
function place(rows) {
  const body = byId("tag-rows");
  const focused = document.activeElement;
  for (const old of [...body.children]) if (!rows.includes(old)) old.remove();
  rows.forEach((row, i) => body.children[i] === row || body.insertBefore(row, body.children[i] ?? null));
  if (body.contains(focused)) focused.focus({ preventScroll: true });
}
