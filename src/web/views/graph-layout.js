// The geometry of the state graph: boxes around an ellipse, and curves between them.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { width: number, height: number }} Box By its centre. */

const LOOP_HEIGHT = 34;
const ARROW_GAP = 4;
/** Where along a curve its label may go, best first. */
const LABEL_STOPS = [0.4, 0.25, 0.55, 0.7, 0.15, 0.8];
const LABEL = { width: 34, height: 14 };

/**
 * Places boxes around an ellipse, which is made taller until none overlap.
 * @param {number} count
 * @param {{ width: number, height: number }} box
 * @param {number} width
 * @param {number} leastHeight
 */
export function ringLayout(count, box, width, leastHeight) {
  const margin = { x: box.width / 2 + LOOP_HEIGHT - 8, y: box.height / 2 + LOOP_HEIGHT + 12 };
  for (let height = leastHeight; ; height += 20) {
    // Height alone cannot part the two boxes at the tip of a narrow ring, so a tall one widens too.
    const leastRadius = box.width * Math.max(1, height / 500);
    const radius = { x: Math.max(leastRadius, width / 2 - margin.x), y: height / 2 - margin.y };
    const { points, spacing } = evenlySpaced(count, radius, box);
    if (spacing < 1.25 && count > 1) continue;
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
 * A curve that bends to its left, so that the way back does not cover it. Between boxes too close
 * for an arrow, it swings towards the centre as well.
 * @param {Box} from
 * @param {Box} to
 * @param {Point} centre
 */
export function curveBetween(from, to, centre) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const middle = { x: from.x + dx / 2, y: from.y + dy / 2 };
  const isClose = Math.abs(dx) < from.width + 20 && Math.abs(dy) < 3 * from.height;
  const inward = { x: centre.x - middle.x, y: centre.y - middle.y };
  const swing = isClose ? Math.min(0.8, (1.15 * from.width) / Math.hypot(inward.x, inward.y)) : 0;
  const bend = isClose ? 0.3 : 0.14;
  const control = {
    x: middle.x + dy * bend + inward.x * swing,
    y: middle.y - dx * bend + inward.y * swing,
  };
  const [start, end] = [exitPoint(from, control), exitPoint(to, control)];
  /** @type {(t: number, axis: "x" | "y") => number} */
  const along = (t, axis) =>
    (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  return {
    path: `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`,
    spots: LABEL_STOPS.map((t) => ({ x: along(t, "x"), y: along(t, "y") })),
  };
}

/**
 * A loop on the side of a box that faces away from the centre.
 * @param {Box} box
 * @param {Point} centre
 * @param {boolean} isCrowded Whether other boxes are just above and below those at the sides.
 */
export function loopOn(box, centre, isCrowded) {
  const [dx, dy] = [box.x - centre.x, box.y - centre.y];
  const isBeside = isCrowded && Math.abs(dx) > box.width;
  const out = isBeside ? { x: Math.sign(dx), y: 0 } : { x: 0, y: dy < 0 ? -1 : 1 };
  /** @type {(away: number, aside: number) => Point} */
  const at = (away, aside) => ({
    x: box.x + out.x * (box.width / 2 + away) + out.y * aside,
    y: box.y + out.y * (box.height / 2 + away) + out.x * aside,
  });
  const [start, ...rest] = [at(2, -8), at(LOOP_HEIGHT, -22), at(LOOP_HEIGHT, 22), at(ARROW_GAP, 8)];
  return {
    path: `M${start.x} ${start.y}C${rest.map(({ x, y }) => `${x} ${y}`)}`,
    spots: [isBeside ? at(LOOP_HEIGHT / 2, -20) : at(LOOP_HEIGHT + 1, 0)],
  };
}

/**
 * The first of `spots` at which a label covers none of the others.
 * @param {Point[]} spots
 * @param {Point[]} taken
 */
export function freeSpot(spots, taken) {
  return spots.find(({ x, y }) =>
    taken.every(
      (other) => Math.abs(other.x - x) > LABEL.width || Math.abs(other.y - y) > LABEL.height,
    ),
  );
}
