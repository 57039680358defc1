// @ts-check
// The log viewer and the filters of a report. Text reaches the page only as textContent.

/**
 * A line of the viewer, as logs.go writes it: time, source, line number, text, kind and mark.
 * @typedef {{t: number, s?: number, n?: number, x: string, k?: string, m?: string}} Row
 */

/** How many rows are on the page at a time. */
const pageSize = 400;

/**
 * Finds an element that the page must have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function part(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${selector}`);
}

/**
 * @param {string} packed JSON, gzipped and in URL-safe base64
 * @returns {Promise<Row[]>}
 */
async function unpack(packed) {
  const binary = atob(packed.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
  // TypeScript knows this class only from version 5 on.
  /** @type {new (format: string) => TransformStream<Uint8Array, Uint8Array>} */
  const Decompressor = Reflect.get(window, "DecompressionStream");
  return (await new Response(new Response(bytes).body?.pipeThrough(new Decompressor("gzip"))).json()) ?? [];
}

/** @param {number} n */
const count = (n) => n.toLocaleString("en-US");

/** The logs of one world. */
class Viewer {
  /**
   * @param {HTMLElement} section
   * @param {Row[]} rows
   */
  constructor(section, rows) {
    this.section = section;
    this.rows = rows;
    /** The rows that pass the filters, of which those from this.from are on the page. */
    this.passing = rows;
    this.from = 0;
    /** @type {HTMLElement | SVGElement | undefined} The link that led here. */
    this.origin = undefined;
    this.search = part(section, "input[type=search]", HTMLInputElement);
    this.boxes = [...section.querySelectorAll("label")].map((label) => part(label, "input", HTMLInputElement));
    this.names = [...section.querySelectorAll("label")].map((label) => label.textContent ?? "");
    this.view = part(section, ".view", HTMLElement);
    this.back = part(section, ".back", HTMLButtonElement);
    this.earlier = part(section, ".earlier", HTMLButtonElement);
    this.later = part(section, ".later", HTMLButtonElement);

    const tools = part(section, ".tools", HTMLElement);
    tools.addEventListener("input", () => this.filter());
    this.earlier.addEventListener("click", () => this.turnTo(this.from - 1));
    this.later.addEventListener("click", () => this.turnTo(this.from + pageSize));
    this.back.addEventListener("click", () => this.leave());
    section.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && (event.target !== this.search || !this.search.value)) this.leave();
    });
    tools.hidden = this.view.hidden = false;
    this.draw(0);
  }

  filter() {
    const words = this.search.value.toLowerCase();
    const wanted = this.boxes.map((box) => box.checked);
    this.passing = this.rows.filter((row) => wanted[row.s ?? 0] && (!words || row.x.toLowerCase().includes(words)));
    this.draw(0);
    this.view.scrollTop = 0;
  }

  /** @param {number} from */
  draw(from) {
    this.from = Math.max(0, Math.min(from, this.passing.length - pageSize));
    const shown = this.passing.slice(this.from, this.from + pageSize);
    const to = this.from + shown.length;
    part(this.section, ".rows", HTMLElement).replaceChildren(...shown.map((row) => this.element(row)));
    this.earlier.hidden = this.from === 0;
    this.later.hidden = to === this.passing.length;
    const all = `${count(this.rows.length)} lines`;
    const range = shown.length < this.passing.length ? `; showing ${count(this.from + 1)} to ${count(to)}` : "";
    const hint = this.search.value && shown.length ? ". Choose a time to see what surrounds its line" : "";
    part(this.section, ".status", HTMLElement).textContent =
      (this.passing.length < this.rows.length || this.search.value ? `${count(this.passing.length)} of ${all} match` : all) + range + hint + ".";
  }

  /** @param {Row} row */
  element(row) {
    const line = document.createElement("div");
    line.className = `row ${row.s ? "" : "own"} ${row.k ?? ""}`;
    const cells = [`${(row.t / 1e9).toFixed(4)}s`, this.names[row.s ?? 0] + (row.n ? `:${row.n}` : ""), row.x];
    cells.forEach((text, i) => {
      const leads = i === 0 && this.search.value !== "";
      const cell = line.appendChild(document.createElement(leads ? "button" : "span"));
      cell.textContent = text;
      if (leads) cell.addEventListener("click", () => this.reveal(row));
    });
    return line;
  }

  /**
   * Puts one of the passing rows in the middle of the view, with the focus on it.
   * @param {number} index
   */
  turnTo(index) {
    this.draw(index - pageSize / 2);
    const line = part(this.section, `.row:nth-child(${index - this.from + 1})`, HTMLElement);
    line.tabIndex = -1;
    line.setAttribute("aria-current", "true");
    line.focus({ preventScroll: true });
    this.view.scrollTop = line.offsetTop - this.view.clientHeight / 2;
  }

  /**
   * Shows a row among all the others.
   * @param {Row} row
   */
  reveal(row) {
    this.search.value = "";
    for (const box of this.boxes) box.checked = true;
    this.passing = this.rows;
    this.turnTo(this.rows.indexOf(row));
  }

  /** @param {HTMLElement | SVGElement} link */
  follow(link) {
    this.origin = link;
    this.back.hidden = false;
    const row = this.rows.find((row) => row.m === link.dataset.mark);
    if (row) {
      this.reveal(row);
    } else {
      part(this.section, ".status", HTMLElement).textContent = "That line is not in this report.";
      this.back.focus();
    }
    this.section.scrollIntoView();
  }

  leave() {
    this.origin?.focus({ preventScroll: true });
    this.origin?.scrollIntoView({ block: "center" });
  }
}

/** @type {Map<Element, Promise<Viewer>>} */
const viewers = new Map();

/**
 * Unpacks a world's logs when they are first wanted.
 * @param {HTMLElement} section
 */
function viewerOf(section) {
  const viewer = viewers.get(section) ?? unpack(section.dataset.rows ?? "").then((rows) => new Viewer(section, rows));
  viewers.set(section, viewer);
  viewer.catch((/** @type {unknown} */ error) => {
    part(section, ".status", HTMLElement).textContent = `This browser cannot unpack the logs (${error}). They are in the bundle.`;
  });
  return viewer;
}

/**
 * Opens the world that a fragment such as #w1-logs is in.
 * @param {string} fragment
 */
function unfold(fragment) {
  const target = document.getElementById(fragment.slice(1));
  const world = target?.closest("details");
  if (world) world.open = true;
  return target;
}

for (const world of document.querySelectorAll("details")) {
  const show = () => world.open && world.matches(".world") && viewerOf(part(world, ".logs", HTMLElement));
  world.addEventListener("toggle", show);
  show();
}

document.addEventListener("click", async (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const target = link && unfold(link.getAttribute("href") ?? "");
  if (target && link.dataset.mark) {
    event.preventDefault();
    (await viewerOf(target)).follow(link);
  }
});
unfold(location.hash)?.scrollIntoView();

// The key / goes to the search of the world in use, or else to the first there is.
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || document.activeElement?.matches("input[type=search]")) return;
  const near = document.activeElement?.closest(".world[open]") ?? document.querySelector(".world[open]") ?? document;
  const search = near.querySelector("input[type=search]");
  if (search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
  }
});

for (const input of document.querySelectorAll("input")) {
  if (!input.dataset.filters) continue;
  const rows = [...part(document, `#${input.dataset.filters} tbody`, HTMLTableSectionElement).rows];
  input.hidden = false;
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase();
    for (const row of rows) row.hidden = !row.textContent?.toLowerCase().includes(words);
  });
}

// A drawing that is wider than the page starts at its end, where the anomaly is.
for (const drawing of document.querySelectorAll(".scroll > svg")) {
  if (drawing.querySelector(".blamed")) drawing.parentElement?.scrollTo({ left: drawing.clientWidth });
}

const theme = part(document, "#theme", HTMLButtonElement);
theme.hidden = false;
theme.addEventListener("click", () => document.documentElement.classList.toggle("flipped"));
