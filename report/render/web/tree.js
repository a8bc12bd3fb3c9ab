// The flame graph's call tree. A branch finds its children only when asked, so the cost follows
// what is on the screen and not the size of the profile.
'use strict';

class Branch {
    sites = [];
    bytes = 0;
    #children = null;
    #sum = null;

    // The root has neither.
    constructor(parent = null, fn = null) {
        this.parent = parent;
        this.fn = fn;
        this.depth = parent ? parent.depth + 1 : 0;
    }

    static root() {
        return Object.assign(new Branch(), {sites: weights.sites, bytes: weights.whole.bytes});
    }

    get name() {
        return this.parent ? nameOf(this.fn) : 'all';
    }

    get sum() {
        if (!this.parent) return weights.whole;
        const isAllOfParent = this.depth > 1 && this.sites.length === this.parent.sites.length;
        return this.#sum ??= isAllOfParent ? this.parent.sum : sumOf(this.sites);
    }

    // Heaviest first.
    get children() {
        return this.#children ??= this.#split();
    }

    #split() {
        const children = new Map();
        let child = null;
        for (const site of this.sites) {
            const start = stacks.starts[site], end = stacks.starts[site + 1];
            if (this.depth >= end - start) continue;
            const fn = functionAt(state.inverted ? start + this.depth : end - 1 - this.depth);
            if (child?.fn !== fn) child = children.get(fn);
            if (!child) children.set(fn, child = new Branch(this, fn));
            child.sites.push(site);
            child.bytes += weights.bytes[site];
        }
        return [...children.values()].sort((a, b) => b.bytes - a.bytes);
    }

    // The branches from the root down to this one.
    get path() {
        const path = [];
        for (let branch = this; branch; branch = branch.parent) path.push(branch);
        return path.reverse();
    }

    // The branch of this tree that is nearest to one of another tree.
    nearest(other) {
        let branch = this;
        for (const {fn} of other.path.slice(1)) {
            const child = branch.children.find((candidate) => candidate.fn === fn);
            if (!child) break;
            branch = child;
        }
        return branch;
    }
}

// The boxes that are wide enough to see when one branch fills the width, parents first.
function layOut(zoom, width) {
    const boxes = zoom.path.map((branch) => ({branch, x: 0, width}));
    for (let i = zoom.depth; i < boxes.length; i++) {
        let {x} = boxes[i];
        for (const branch of boxes[i].branch.children) {
            const box = {branch, x, width: width * branch.bytes / zoom.bytes};
            if (box.width < 1) break;
            boxes.push(box);
            x += box.width;
        }
    }
    return boxes;
}
