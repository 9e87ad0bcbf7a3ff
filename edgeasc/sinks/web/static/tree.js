// The label tree. The embedding holds the likelihood of the lower branch at each split, in
// pre-order, and a branch is lit by the product of the likelihoods on the way to it.

import { byId, element, svgElement } from "./shared.js";

const depthOf = (tree) => (Array.isArray(tree) ? 1 + Math.max(...tree.map(depthOf)) : 0);

let shown;
// Long labels wrap, so where a leaf lies depends on the width of the page.
new ResizeObserver(() => shown?.layOut()).observe(byId("leaves"));

export class Tree {
  #leaves = [];
  #splits = 0;
  #width;
  #root;

  constructor(tree) {
    shown = this;
    this.#width = depthOf(tree);
    byId("branches").replaceChildren();
    this.#root = this.#grow(tree, 0);
    byId("leaves").replaceChildren(...this.#leaves.map(({ item }) => item));
    this.layOut();
    this.show(Array(this.#splits).fill(0.5));
  }

  layOut() {
    const [svg, width, height] = [byId("branches"), this.#width, byId("leaves").offsetHeight];
    svg.setAttribute("viewBox", `${-0.04 * width} 0 ${1.08 * width} ${height}`);
    svg.style.height = `${height}px`;
    this.#place(this.#root);
  }

  show(embedding) {
    if (embedding.length !== this.#splits) return;
    this.#light(this.#root, 1, embedding);
    const best = this.#leaves.reduce((a, b) => (b.share > a.share ? b : a));
    const decided = embedding.some((value) => value !== 0.5);
    for (const { item, share } of this.#leaves) {
      item.style.setProperty("--light", share / best.share);
      item.classList.toggle("chosen", decided && item === best.item);
    }
  }

  #grow(tree, x) {
    const path = x ? byId("branches").appendChild(svgElement("path")) : undefined;
    if (Array.isArray(tree)) {
      return { x, path, split: this.#splits++, children: tree.map((branch) => this.#grow(branch, x + 1)) };
    }
    this.#leaves.push({ x: this.#width, path, item: element("li", "", tree) });
    return this.#leaves.at(-1);
  }

  /** Draws the branches below a node, and returns its height on the page. */
  #place({ x, item, children }) {
    if (item) return item.offsetTop + item.offsetHeight / 2;
    const ends = children.map((child) => this.#place(child));
    const y = (ends[0] + ends[1]) / 2;
    children.forEach((child, side) => {
      const curve = `C${x + 0.55} ${y} ${x + 0.35} ${ends[side]} ${x + 0.9} ${ends[side]}`;
      child.path.setAttribute("d", `M${x} ${y}${curve}H${child.x}`);
    });
    return y;
  }

  #light(node, share, embedding) {
    node.share = share;
    node.path?.style.setProperty("--share", share);
    node.path?.style.setProperty("--light", Math.min(1, 1.5 * share ** 0.8));
    if (node.children) {
      const lower = embedding[node.split];
      // The brighter branch is drawn later, and so on top.
      for (const side of lower > 0.5 ? [0, 1] : [1, 0]) {
        this.#light(node.children[side], share * (side ? lower : 1 - lower), embedding);
      }
    }
    node.path?.parentNode.append(node.path);
  }
}
