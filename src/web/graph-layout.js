// The geometry of the state graph: boxes around an ellipse, and curves between them.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { width: number, height: number }} Box By its centre. */

const LOOP_HEIGHT = 34;
const ARROW_GAP = 4;

/**
 * Places boxes around an ellipse, which is made taller until none overlap.
 * @param {number} count
 * @param {{ width: number, height: number }} box
 * @param {number} width
 * @param {number} leastHeight
 */
export function ringLayout(count, box, width, leastHeight) {
  const margin = { x: box.width / 2 + 14, y: box.height / 2 + LOOP_HEIGHT + 12 };
  for (let height = leastHeight; ; height += 20) {
    const radius = { x: Math.max(box.width, width / 2 - margin.x), y: height / 2 - margin.y };
    const { points, spacing } = evenlySpaced(count, radius, box);
    if (spacing < 1.2 && count > 1) continue;
    const centre = { x: radius.x + margin.x, y: height / 2 };
    // An odd ring has a point at its top but none at its bottom.
    const lift = (points[0].y + Math.max(...points.map(({ y }) => y))) / 2;
    const boxes = points.map(({ x, y }) => ({ ...box, x: centre.x + x, y: centre.y + y - lift }));
    return { boxes, centre, width: 2 * centre.x, height };
  }
}

/**
 * Distance is counted in boxes, along the axis that separates two points most.
 * @param {number} count
 * @param {Point} radius
 * @param {{ width: number, height: number }} box
 */
function evenlySpaced(count, radius, box) {
  const samples = 720;
  const outline = Array.from({ length: samples + 1 }, (_, i) => {
    const angle = (2 * Math.PI * i) / samples;
    return { x: radius.x * Math.sin(angle), y: -radius.y * Math.cos(angle) };
  });
  /** @type {(a: Point, b: Point) => number} */
  const apart = (a, b) =>
    Math.max(Math.abs(a.x - b.x) / box.width, Math.abs(a.y - b.y) / box.height);
  let length = 0;
  const lengths = outline.map((point, i) => (length += apart(point, outline[Math.max(0, i - 1)])));
  const points = Array.from({ length: count }, (_, i) => {
    return outline[lengths.findIndex((reached) => reached >= (i * length) / count)];
  });
  const gaps = points.flatMap((point, i) => points.slice(0, i).map((other) => apart(point, other)));
  return { points, spacing: Math.min(...gaps) };
}

/**
 * Where a line from the centre of a box to `target` has just left it.
 * @param {Box} box
 * @param {Point} target
 */
function exitPoint(box, target) {
  const [dx, dy] = [target.x - box.x, target.y - box.y];
  const share = Math.min(
    (box.width / 2 + ARROW_GAP) / Math.abs(dx),
    (box.height / 2 + ARROW_GAP) / Math.abs(dy),
  );
  return { x: box.x + dx * share, y: box.y + dy * share };
}

/**
 * A curve that bends to its left, so that the way back does not cover it.
 * @param {Box} from
 * @param {Box} to
 */
export function curveBetween(from, to) {
  const bend = 0.14;
  const control = {
    x: (from.x + to.x) / 2 + (to.y - from.y) * bend,
    y: (from.y + to.y) / 2 - (to.x - from.x) * bend,
  };
  const [start, end] = [exitPoint(from, control), exitPoint(to, control)];
  // Short of the middle, where the labels of crossing curves would meet.
  /** @param {"x" | "y"} axis */
  const along = (axis) => 0.36 * start[axis] + 0.48 * control[axis] + 0.16 * end[axis];
  return {
    path: `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`,
    label: { x: along("x"), y: along("y") },
  };
}

/**
 * A loop on the side of a box that faces away from the centre.
 * @param {Box} box
 * @param {Point} centre
 */
export function loopOn(box, centre) {
  const side = box.y < centre.y ? -1 : 1;
  const x = box.x + Math.sign(Math.round((box.x - centre.x) / box.width)) * (box.width / 2 - 18);
  const y = box.y + side * (box.height / 2 + 2);
  const reach = y + side * LOOP_HEIGHT;
  return {
    path: `M${x - 9} ${y}C${x - 24} ${reach} ${x + 24} ${reach} ${x + 9} ${y + side * 2}`,
    label: { x, y: y + side * (LOOP_HEIGHT + 1) },
  };
}
