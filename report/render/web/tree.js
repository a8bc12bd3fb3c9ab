// The flame graph's call tree. A branch finds its children only when asked, so the cost follows
// what is on the screen and not the size of the profile.
'use strict';

// Where a site's stack has the frame that lies `depth` below the top of the graph, or -1.
function positionAt(site, depth, isInverted = state.inverted) {
    const start = stacks.starts[site], end = stacks.starts[site + 1];
    return depth >= end - start ? -1 : isInverted ? start + depth : end - 1 - depth;
}

class Branch {
    sites = [];
    weight = 0;
    lines = new Set();  // of its function, in those sites
    #children = null;
    #sum = null;

    // The root has neither.
    constructor(parent = null, fn = null) {
        this.parent = parent;
        this.fn = fn;
        this.depth = parent ? parent.depth + 1 : 0;
    }

    static root() {
        return Object.assign(new Branch(), {sites: weights.sites, weight: weights.whole.weight});
    }

    get name() {
        return this.parent ? nameOf(this.fn) : 'all';
    }

    // The one that gives it its colour.
    get line() {
        return this.lines.values().next().value;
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
            const at = positionAt(site, this.depth);
            if (at < 0) continue;
            const fn = functionAt(at);
            if (child?.fn !== fn) child = children.get(fn);
            if (!child) children.set(fn, child = new Branch(this, fn));
            child.sites.push(site);
            child.lines.add(stacks.lines[at]);
            child.weight += weights.weight[site];
        }
        return [...children.values()].sort((a, b) => b.weight - a.weight);
    }

    // The branches from the root down to this one.
    get path() {
        const path = [];
        for (let branch = this; branch; branch = branch.parent) path.push(branch);
        return path.reverse();
    }

    // The functions that lead to it, itself included.
    get route() {
        return this.path.slice(1).map((branch) => branch.fn);
    }

    // Follows a route for as far as this tree has it.
    nearest(route) {
        let branch = this;
        for (const fn of route) {
            const child = branch.children.find((candidate) => candidate.fn === fn);
            if (!child) break;
            branch = child;
        }
        return branch;
    }
}

// A branch's route, once the stacks have become whole or brief. One is a subsequence of the other.
function reroute(branch) {
    const old = branch.route, site = branch.sites.reduce(heavierSite, branch.sites[0]);
    if (!old.length) return old;
    const route = Array.from(stackOf(site), (line) => lines.fn[line]);
    if (!state.inverted) route.reverse();
    const [short, long] = state.whole ? [old, route] : [route, old];
    let inShort = 0, inLong = 0;
    while (inShort < short.length && inLong < long.length)
        if (long[inLong++] === short[inShort]) inShort++;
    return route.slice(0, state.whole ? inLong : inShort);
}

// The stacks that pass through one box, in any view.
function routeSelection(route) {
    if (!route.length) return null;
    const {inverted} = state, find = (site) => positionAt(site, route.length - 1, inverted);
    const includes = (site) => find(site) >= 0 &&
        route.every((fn, depth) => functionAt(positionAt(site, depth, inverted)) === fn);
    return {fn: route.at(-1), route, find, includes};
}

// The boxes that are wide enough to see when one branch fills the width, parents first.
function layOut(zoom, width) {
    const boxes = zoom.path.map((branch) => ({branch, x: 0, width}));
    for (let i = zoom.depth; i < boxes.length; i++) {
        let {x} = boxes[i];
        for (const branch of boxes[i].branch.children) {
            const box = {branch, x, width: width * branch.weight / zoom.weight};
            if (box.width < 1) break;
            boxes.push(box);
            x += box.width;
        }
    }
    return boxes;
}
