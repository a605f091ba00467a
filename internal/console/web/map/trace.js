// Points arranged for drawing and playback: by id, then by time, with projected positions in typed arrays.

import { MINUTE } from '../lib/format.js';
import { metresBetween, worldX, worldY, wrapLon } from './geometry.js';

/** @typedef {import('./geometry.js').Point} Point */

// No line joins two points across a gap or an impossible jump. These are the server's defaults for trips.
const LONGEST_GAP = 10 * MINUTE;
const TOP_SPEED_KMH = 200;

export class Trace {
  /**
   * @param {Point[]} points oldest first
   * @param {number} [longestGap] in milliseconds
   */
  constructor(points, longestGap = LONGEST_GAP) {
    /** Each id's points. @type {Map<string, Point[]>} */
    this.tracks = new Map();
    for (const point of points) {
      const track = this.tracks.get(point.id);
      if (track) track.push(point);
      else this.tracks.set(point.id, [point]);
    }
    this.points = [...this.tracks.values()].flat();
    const count = this.points.length;
    this.x = new Float64Array(count);
    this.y = new Float64Array(count);
    this.millis = new Float64Array(count);
    /** The speed in km/h at which each point was reached, or NaN if no line leads to it. */
    this.kmh = new Float32Array(count).fill(NaN);
    /** The length of all the lines. */
    this.metres = 0;
    /** The index of each id's first point, and then the count. @type {number[]} */
    this.starts = [];
    this.points.forEach((point, i) => {
      this.x[i] = worldX(point.lon);
      this.y[i] = worldY(point.lat);
      this.millis[i] = Date.parse(point.time);
      if (point.id !== this.points[i - 1]?.id) {
        this.starts.push(i);
        return;
      }
      const [metres, took] = [metresBetween(this.points[i - 1], point), this.millis[i] - this.millis[i - 1]];
      const kmh = 3600 * metres / Math.max(took, 1000);
      if (took <= longestGap && kmh <= TOP_SPEED_KMH) {
        this.kmh[i] = kmh;
        this.metres += metres;
      }
    });
    this.starts.push(count);
  }

  /**
   * Where one id was at a time: between two points that a line joins, or else at the earlier.
   * It is null outside the time of the id's points.
   * @param {number} track the id's place in `tracks`
   * @param {number} millis
   */
  at(track, millis) {
    let [low, high] = [this.starts[track], this.starts[track + 1] - 1];
    if (millis < this.millis[low] || millis > this.millis[high]) return null;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.millis[middle] <= millis) low = middle;
      else high = middle - 1;
    }
    const [point, next, kmh] = [this.points[low], this.points[low + 1], this.kmh[low + 1] ?? NaN];
    if (Number.isNaN(kmh)) return { lon: point.lon, lat: point.lat, kmh: null };
    const share = (millis - this.millis[low]) / (this.millis[low + 1] - this.millis[low]);
    return { lon: point.lon + share * wrapLon(next.lon - point.lon), lat: point.lat + share * (next.lat - point.lat), kmh };
  }

  /**
   * The point nearest to a time, if one is within a minute of it.
   * @param {number} millis
   */
  closestInTime(millis) {
    const apart = this.millis.map((time) => Math.abs(time - millis));
    return this.points[apart.indexOf(apart.reduce((a, b) => Math.min(a, b), MINUTE))] ?? null;
  }

  /**
   * The point nearest to a position on the web map, if one is within reach.
   * @param {number} x
   * @param {number} y
   * @param {number} reach
   */
  nearest(x, y, reach) {
    let [best, least] = [-1, reach ** 2];
    for (let i = 0; i < this.x.length; i++) {
      const squared = (this.x[i] - x) ** 2 + (this.y[i] - y) ** 2;
      if (squared <= least) [best, least] = [i, squared];
    }
    return best < 0 ? null : this.points[best];
  }
}
