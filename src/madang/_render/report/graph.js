"use strict";
// Draws the boxes of graph.py, and folds, zooms and picks them. Their text is only ever set as text.
const PADDING = 12, SCROLLBAR = 14, OPEN_BOXES = 45, LEGIBLE = 0.7, UNCHANGED = ["idle", "dependent"];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function place(target, { x, y, width, height }) {
  Object.assign(target.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
}

class Graph {
  // `onPick` gets a box, or null, and a test for the changes that the box and its dependents stand for.
  constructor(section, onPick) {
    this.window = section.querySelector(".window");
    this.canvas = section.querySelector(".canvas");
    this.boxes = JSON.parse(section.querySelector("script").textContent);
    this.top = { members: [], isOpen: true };
    this.onPick = onPick;
    this.picked = null;
    for (const box of this.boxes) {
      Object.assign(box, { members: [], dependents: [], parent: this.boxes[box.parent] ?? this.top });
      box.parent.members.push(box);
      box.ancestry = [...(box.parent.ancestry ?? []), box];
    }
    for (const box of this.boxes) {
      box.needs = box.needs.map((position) => this.boxes[position]);
      for (const other of box.needs) other.dependents.push(box);
      this.build(box);
    }
    this.groups = this.boxes.filter((box) => box.members.length);
    section.querySelector(".drawing").hidden = false;
    this.connect(section);
    this.openAtFirst();
    this.showStart();
  }

  build(box) {
    const label = element("span", "label", ...box.label.map((line) => element("span", "", line)));
    const said = element("span", "said", ...box.said.map(([tone, text]) => element("span", tone, text)));
    const pick = element("button", "pick", label, said);
    pick.title = box.name;
    pick.addEventListener("click", () => this.pick(box === this.picked ? null : box));
    box.head = element("div", "head", pick);
    box.element = element("div", `box ${box.tone}`, box.head);
    Object.assign(box.element.dataset, { sort: box.sort, name: box.name });
    if (box.members.length) {
      box.fold = element("button", "fold");
      box.fold.setAttribute("aria-label", `Fold or unfold ${box.name}`);
      box.fold.addEventListener("click", () => {
        box.isOpen = !box.isOpen;
        this.draw();
        box.fold.scrollIntoView({ block: "nearest", inline: "nearest" });
      });
      box.head.prepend(box.fold);
      box.inside = element("div", "inside");
      box.element.append(box.inside);
    }
    (box.parent.inside ?? this.canvas).append(box.element);
  }

  connect(section) {
    const on = (name, action) => section.querySelector(`[name=${name}]`).addEventListener("click", action);
    on("in", () => this.zoom(this.scale * 1.4));
    on("out", () => this.zoom(this.scale / 1.4));
    on("fit", () => this.zoom(Math.min(...this.fitting())));
    for (const name of ["open", "close"]) {
      section.querySelector(`[name=${name}]`).hidden = !this.groups.length;
      on(name, () => {
        for (const group of this.groups) group.isOpen = name === "open";
        this.draw();
      });
    }
    this.window.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-event.deltaY / 300));
    });
    this.window.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
      if (buttons === 1 && pointerType === "mouse") this.window.scrollBy(-movementX, -movementY);
    });
    addEventListener("resize", () => innerWidth !== this.drawnFor && this.draw());
  }

  // Groups with changes unfold, the outer ones first, for as long as the whole stays legible.
  // One that holds all the others always does. Several units start folded.
  openAtFirst() {
    this.draw();
    const wanted = this.groups.filter((group) => !UNCHANGED.includes(group.tone));
    if (wanted.filter((group) => group.sort === "unit").length > 1) return;
    wanted.sort((first, second) => first.ancestry.length - second.ancestry.length);
    let shown = this.top.members.length;
    for (const group of wanted.slice(0, OPEN_BOXES)) {
      const isAll = wanted.every((other) => other.ancestry.includes(group) || group.ancestry.includes(other));
      if (!group.parent.isOpen || (!isAll && shown + group.members.length > OPEN_BOXES)) continue;
      group.isOpen = true;
      this.draw();
      if (isAll || this.scale >= LEGIBLE) shown += group.members.length;
      else group.isOpen = false;
    }
    this.draw();
  }

  // A drawing that is taller than the window starts at its first change, not at its top.
  showStart() {
    const changed = this.boxes.filter((box) => !box.isOpen && box.element.offsetParent && !UNCHANGED.includes(box.tone));
    const places = changed.map((box) => box.element.getBoundingClientRect()).sort((a, b) => a.left - b.left);
    const top = places[0]?.top - this.window.getBoundingClientRect().top;
    this.window.scrollBy(0, top - this.window.clientHeight / 2 || 0);
  }

  draw() {
    this.drawnFor = innerWidth;
    this.isNarrow = innerWidth < 640;
    for (const svg of this.canvas.querySelectorAll("svg")) svg.remove();
    for (const box of this.boxes) {
      box.element.removeAttribute("style");
      box.element.classList.toggle("open", Boolean(box.isOpen));
      box.fold?.setAttribute("aria-expanded", Boolean(box.isOpen));
    }
    // All are measured before any is placed, or the browser would lay the page out once for each.
    for (const box of this.boxes) box.size = { width: box.head.offsetWidth + 5, height: box.head.offsetHeight + 4 };
    this.edges = [];
    this.room = this.window.offsetWidth - 2 * PADDING - SCROLLBAR;
    this.size = this.arrange(this.top, this.canvas);
    const [byWidth, byHeight] = this.fitting();
    this.zoom(this.isNarrow ? byWidth : Math.min(byWidth, Math.max(byHeight, LEGIBLE)));
    this.dim();
  }

  // Places a group's members. An edge between blocks of different groups joins the groups.
  arrange(group, container) {
    const items = new Map(group.members.map((box) => [box, { box, isOpen: box.isOpen, ...box.size }]));
    const depth = group.ancestry?.length ?? 0;
    for (const [box, item] of items) {
      const needs = this.within(box).flatMap((inner) => inner.needs.map((other) => items.get(other.ancestry[depth])));
      item.needs = [...new Set(needs)].filter((other) => other && other !== item);
      if (!box.isOpen) continue;
      const inner = this.arrange(box, box.inside), padding = this.isNarrow ? PADDING / 2 : PADDING;
      place(box.inside, { x: padding, y: item.height, ...inner });
      item.width = Math.max(item.width, inner.width + 2 * padding + 2);
      item.height += inner.height + padding + 2;
    }
    const layout = this.isNarrow ? inOneColumn : inColumns;
    const { width, height, edges } = layout([...items.values()], this.room / (depth ? 2 : 1));
    for (const [box, item] of items) place(box.element, item);
    const svg = svgElement("svg", { width, height, "aria-hidden": true });
    for (const { from, to, path } of edges) {
      this.edges.push({ from: from.box, to: to.box, element: svg.appendChild(svgElement("path", { d: path })) });
    }
    container.prepend(svg);
    return { width, height };
  }

  within(box) {
    return [box, ...box.members.flatMap((member) => this.within(member))];
  }

  fitting() {
    const tallest = parseFloat(getComputedStyle(this.window).maxHeight) - 2 * PADDING - 2;
    return [Math.min(1, this.room / this.size.width), Math.min(1, tallest / this.size.height) || 1];
  }

  // What is in the middle of the window stays there.
  zoom(scale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.window, before = this.scale;
    this.scale = Math.max(Math.min(scale, 2), Math.min(...this.fitting(), 0.25));
    this.canvas.style.transform = `scale(${this.scale})`;
    const [width, height] = [this.size.width, this.size.height].map((length) => Math.floor(length * this.scale));
    Object.assign(this.canvas.parentNode.style, { width: `${width}px`, height: `${height}px` });
    const growth = this.scale / (before ?? this.scale);
    const [left, top] = [(scrollLeft + clientWidth / 2) * growth, (scrollTop + clientHeight / 2) * growth];
    this.window.scrollTo(left - clientWidth / 2, top - clientHeight / 2);
  }

  pick(box) {
    this.picked = box;
    this.reached = new Set(box ? this.within(box) : []);
    for (const found of this.reached) {
      for (const dependent of found.dependents) this.within(dependent).forEach((inner) => this.reached.add(inner));
    }
    this.dim();
    // A group also stands for those of its blocks that are not drawn.
    const reached = [...this.reached], keys = new Set(reached.map(({ unit, name }) => `${unit}\n${name}`));
    const groups = reached.filter(({ sort }) => sort !== "block");
    const holds = (group, { unit, block }) =>
      group.unit === unit && (group.sort === "unit" || block.startsWith(`${group.name}.`));
    this.onPick(box, (row) => keys.has(`${row.unit}\n${row.block}`) || groups.some((group) => holds(group, row)));
  }

  dim() {
    const lit = new Set(this.picked ? [...this.reached].flatMap((box) => box.ancestry) : this.boxes);
    for (const box of this.boxes) {
      box.element.classList.toggle("aside", !lit.has(box));
      box.element.classList.toggle("picked", box === this.picked);
    }
    for (const { from, to, element } of this.edges) element.classList.toggle("aside", !lit.has(from) || !lit.has(to));
  }
}
