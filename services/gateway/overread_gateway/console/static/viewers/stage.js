// A picture to zoom and pan by mouse, touch or keyboard, with layers that switch on and off.

import { h, newId, svg } from "../dom.js";
import { tick } from "../parts/forms.js";

const MOST_ZOOM = 40;
const TAP_PX = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const pathOf = (points, closed = true) => `M${points.map((point) => point.join(" ")).join("L")}${closed ? "Z" : ""}`;

/** Points are [x, y] in the picture's own pixels. While `onStroke` is set, a drag draws and two fingers pan. */
export class Stage {
  onTap = null;
  onHover = null;
  onStroke = null;
  #size = [1, 1];
  #centre = [0, 0];
  #zoom = 1;
  #pointers = new Map();
  #gesture = null;
  #image = svg("image", { preserveAspectRatio: "none" });
  #layers = svg("g");
  #stroke = svg("path.stroke");
  #switches = h("div.actions", { role: "group", "aria-label": "Overlays" });

  constructor(label) {
    const help = h("p.hint.keys", { id: newId() }, "Arrows move, + and − zoom, 0 fits, and Enter acts at the cross.");
    this.canvas = svg("svg", {
      tabindex: 0, role: "application", "aria-label": label, "aria-describedby": help.id,
      onpointerdown: (event) => this.#press(event), onpointermove: (event) => this.#move(event),
      onpointerup: (event) => this.#lift(event), onpointercancel: (event) => this.#lift(event),
      onkeydown: (event) => this.#key(event), onwheel: (event) => this.#wheel(event),
    }, this.#image, this.#layers, this.#stroke);
    const button = (text, name, onclick) => h("button", { type: "button", "aria-label": name, title: name, onclick }, text);
    const zooming = h("div.zooming", button("+", "Zoom in", () => this.#scale(1.6)), button("−", "Zoom out", () => this.#scale(1 / 1.6)), button("Fit", "Fit the picture", () => this.fit()));
    this.element = h("div.stage", h("div.frame", this.canvas, h("span.cross"), zooming), h("div.toolbar", this.#switches, help));
  }

  show(address, width, height) {
    if (address) this.#image.setAttribute("href", address);
    for (const [name, value] of Object.entries({ width, height })) this.#image.setAttribute(name, value);
    this.canvas.style.aspectRatio = Math.max(width / height, 1.25);
    this.#size = [width, height];
    this.fit();
  }

  /** A group to draw in. With a name it gets a switch, and `onSwitch` hears of it. */
  layer(name, on = true, onSwitch = null) {
    const group = this.#layers.appendChild(svg("g", { display: on ? "inline" : "none" }));
    const onchange = ({ target }) => {
      group.setAttribute("display", target.checked ? "inline" : "none");
      onSwitch?.(target.checked);
    };
    if (name) this.#switches.append(tick(name, { checked: on, onchange }));
    return group;
  }

  fit() {
    [this.#zoom, this.#centre] = [1, this.#size.map((side) => side / 2)];
    this.#place();
  }

  /** How many of the picture's pixels one of the screen's covers. */
  get grain() {
    return 1 / this.canvas.getScreenCTM().a;
  }

  #place() {
    this.#centre = this.#centre.map((at, axis) => Math.min(Math.max(at, 0), this.#size[axis]));
    const sides = this.#size.map((side) => side / this.#zoom);
    this.canvas.setAttribute("viewBox", [...this.#centre.map((at, axis) => at - sides[axis] / 2), ...sides].join(" "));
  }

  #scale(by, about = this.#centre) {
    const zoom = Math.min(Math.max(this.#zoom * by, 1), MOST_ZOOM);
    this.#centre = this.#centre.map((at, axis) => about[axis] + ((at - about[axis]) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.#place();
  }

  #shift(pixels) {
    const { grain } = this;
    this.#centre = this.#centre.map((at, axis) => at + pixels[axis] * grain);
    this.#place();
  }

  #point({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.canvas.getScreenCTM().inverse());
    return [x, y].map((at) => Math.round(100 * at) / 100);
  }

  #tap(point) {
    if (point.every((at, axis) => at >= 0 && at <= this.#size[axis])) this.onTap?.(point);
  }

  #press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    const alone = this.#pointers.size === 1 && event.button === 0;
    this.#gesture = alone ? { start: event, points: [this.#point(event)], moved: false, draws: this.onStroke && !event.shiftKey } : null;
    this.#stroke.removeAttribute("d");
  }

  #move(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return this.onHover?.(this.#point(event));
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const [gesture, other] = [this.#gesture, [...this.#pointers.values()].find((each) => each !== last)];
    if (gesture && !(gesture.moved ||= apart(event, gesture.start) > TAP_PX)) return;
    this.#pointers.set(event.pointerId, event);
    if (gesture?.draws) {
      gesture.points.push(this.#point(event));
      return this.#stroke.setAttribute("d", pathOf(gesture.points, false));
    }
    if (other) this.#scale(apart(event, other) / (apart(last, other) || 1), this.#point(other));
    this.#shift([last.clientX - event.clientX, last.clientY - event.clientY].map((pixels) => pixels / this.#pointers.size));
  }

  #lift(event) {
    const gesture = event.type === "pointerup" && this.#gesture;
    this.#pointers.delete(event.pointerId);
    this.#gesture = null;
    this.#stroke.removeAttribute("d");
    if (gesture && !gesture.moved) this.#tap(gesture.points[0]);
    else if (gesture?.draws && gesture.points.length > 3) this.onStroke(gesture.points);
  }

  /** The wheel scrolls the page until the picture has been clicked. A pinch on a touchpad comes with Ctrl. */
  #wheel(event) {
    if (!event.ctrlKey && document.activeElement !== this.canvas) return;
    event.preventDefault();
    this.#scale(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 100, 0.25)), this.#point(event));
  }

  #key(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) this.#shift(ARROWS[key].map((way) => way * (event.shiftKey ? 50 : 10)));
    else if (["+", "=", "-"].includes(key)) this.#scale(key === "-" ? 1 / 1.4 : 1.4);
    else if (key === "0") this.fit();
    else if (key === "Enter" || key === " ") this.#tap(this.#centre);
    else return;
    event.preventDefault();
    this.onHover?.(this.#centre);
  }
}
