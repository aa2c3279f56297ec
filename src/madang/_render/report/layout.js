"use strict";
// Places the members of one group. An item has `width`, `height` and `needs`, and gets `x` and `y`.
// Each function gives the size of the whole, and a path for each edge.
const GAP_X = 38, GAP_Y = 10, LANE = 7;

// The items, each after all that it needs. Modules can feed each other, so an edge may have to point back.
function inOrder(items) {
  const order = [], seen = new Set();
  const visit = (item) => {
    if (seen.has(item)) return;
    seen.add(item);
    item.needs.forEach(visit);
    item.position = order.push(item) - 1;
  };
  items.forEach(visit);
  return order;
}

// Drops the edges that a longer path implies, and gives those that point back.
function thin(order) {
  const back = [];
  for (const item of order) {
    const earlier = item.needs.filter((other) => other.position < item.position);
    back.push(...item.needs.filter((other) => other.position > item.position).map((from) => ({ from, to: item })));
    const implied = new Set(earlier.flatMap((other) => [...other.behind]));
    item.needs = earlier.filter((other) => !implied.has(other));
    item.behind = new Set([...implied, ...earlier]);
  }
  return back;
}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const most = (things, measure) => things.reduce((best, thing) => Math.max(best, measure(thing)), 0);
// An open group's edges meet it at its title, or they would seem to be those of a member.
const anchor = (item) => (item.isOpen ? 20 : item.height / 2);
const middle = (item) => item.y + anchor(item);
const arrow = (direction) => `m${-5 * direction} -3.5l${5 * direction} 3.5l${-5 * direction} 3.5`;
const curve = (x1, y1, x2, y2) => `C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;

// Puts each item of a column as near to its `wish` as the others allow. Those that collide move as one run.
function settle(column) {
  column.sort((first, second) => first.wish - second.wish || first.height - second.height);
  const runs = [];
  for (const item of column) {
    let run = { items: [item], top: item.wish - anchor(item), size: item.height + GAP_Y };
    while (runs.length && runs.at(-1).top + runs.at(-1).size > run.top) {
      const above = runs.pop(), items = [...above.items, ...run.items];
      const top = (above.top * above.items.length + (run.top - above.size) * run.items.length) / items.length;
      run = { items, top, size: above.size + run.size };
    }
    runs.push(run);
  }
  for (let { items, top } of runs) {
    for (const item of items) [item.y, top] = [top, top + item.height + GAP_Y];
  }
}

// From left to right. An edge that skips a column gets a place in it, so that it never runs behind a box.
function inColumns(items, room) {
  const order = inOrder(items), back = thin(order), columns = [], edges = [];
  const needed = new Set(order.flatMap((item) => item.needs));
  const alone = order.filter((item) => !item.needs.length && !needed.has(item));
  const joined = order.filter((item) => item.needs.length || needed.has(item));
  const add = (item, column) => {
    (columns[column] ??= []).push(Object.assign(item, { column, before: [], after: [] }));
    return item;
  };
  const link = (from, to) => (from.after.push(to), to.before.push(from));
  for (const item of joined) item.column = most(item.needs, (other) => other.column + 1);
  for (const item of joined.filter((item) => !item.needs.length)) {
    item.column = Math.min(...joined.filter((other) => other.needs.includes(item)).map((other) => other.column)) - 1;
  }
  for (const item of joined) {
    add(item, item.column).trunk = [item];
    for (const from of item.needs) {
      while (from.trunk.at(-1).column < item.column - 1) {
        const last = from.trunk.at(-1), waypoint = add({ width: 0, height: 0 }, last.column + 1);
        link(last, waypoint);
        from.trunk.push(waypoint);
      }
      const way = from.trunk.slice(0, item.column - from.column);
      link(way.at(-1), item);
      edges.push({ from, to: item, way });
    }
  }
  columns.forEach((column) => column.forEach((item, row) => (item.y = row)));
  for (const side of ["before", "after", "before", "after", "before"]) {
    for (const column of side === "before" ? columns : [...columns].reverse()) {
      for (const item of column) item.wish = item[side].length ? mean(item[side].map(middle)) : middle(item);
      settle(column);
    }
  }
  const placed = columns.flat(), top = Math.min(...placed.map((item) => item.y));
  let width = 0;
  for (const column of columns) {
    const widest = most(column, (item) => (item.isOpen ? 0 : item.width));
    for (const item of column) Object.assign(item, { x: width, y: item.y - top, width: item.isOpen ? item.width : widest });
    const right = width + most(column, (item) => item.width);
    for (const item of column) item.right = right;
    width = right + GAP_X;
  }
  width = Math.max(width - GAP_X, 0);
  let height = most(placed, (item) => item.y + item.height);

  // What has no edge goes below, in rows.
  const limit = Math.max(width, room, Math.sqrt(2 * alone.reduce((area, it) => area + it.width * it.height, 0)));
  let x = 0, y = height && height + 2 * GAP_Y;
  for (const item of alone) {
    if (x && x + item.width > limit) [x, y] = [0, height + GAP_Y];
    Object.assign(item, { x, y });
    [width, height, x] = [Math.max(width, x + item.width), Math.max(height, y + item.height), x + item.width + GAP_Y];
  }

  for (const edge of edges) {
    edge.path = `M${edge.from.x + edge.from.width} ${middle(edge.from)}`;
    edge.way.forEach((step, at) => {
      const next = edge.way[at + 1] ?? edge.to;
      edge.path += `H${step.right}${curve(step.right, middle(step), next.x - 5, middle(next))}H${next.x}`;
    });
    edge.path += arrow(1);
  }
  for (const edge of back) {
    const [x1, y1, x2, y2] = [edge.from.x, middle(edge.from) + 10, edge.to.x + edge.to.width, middle(edge.to) + 10];
    edge.path = `M${x1} ${y1}${curve(x1, y1, x2 + 5, y2)}H${x2}${arrow(-1)}`;
  }
  return { width, height, edges: [...edges, ...back] };
}

// For a narrow window: one below the other, with the edges in lanes at the left.
function inOneColumn(items) {
  const order = inOrder(items), edges = thin(order), lanes = [];
  for (const to of order) edges.push(...to.needs.map((from) => ({ from, to })));
  let height = 0;
  for (const item of order) {
    [item.y, height] = [height, height + item.height + GAP_Y];
    const ends = edges.filter((edge) => edge.from === item).map((edge) => edge.to.position);
    if (!ends.length) continue;
    item.lane = lanes.findIndex((last) => last <= Math.min(item.position, ...ends));
    if (item.lane < 0) item.lane = lanes.length;
    lanes[item.lane] = Math.max(item.position, ...ends);
  }
  const left = lanes.length && (lanes.length + 1) * LANE, widest = most(order, (item) => item.width);
  for (const item of order) Object.assign(item, { x: left, width: widest });
  for (const edge of edges) {
    const x = left - (edge.from.lane + 2) * LANE + 1;
    edge.path = `M${left} ${edge.from.y + 28}H${x}V${edge.to.y + 12}H${left}${arrow(1)}`;
  }
  return { width: left + widest, height: Math.max(height - GAP_Y, 0), edges };
}
