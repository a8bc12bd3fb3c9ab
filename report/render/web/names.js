// What functions and lines are called, and how a name gives way where room is short.
'use strict';

const MOST_PLACES = 3;

const fileName = (path) => path.slice(path.lastIndexOf('/') + 1);
const nameOf = (fn) => functions[fn];
const wholeNameOf = (line) => profile.wholeNames[lines.name[line]] || nameOf(lines.fn[line]);
const moduleOf = (line) => fileName(profile.modules[lines.module[line]]);

const linesOfFunction = functions.map(() => []);
lines.fn.forEach((fn, line) => linesOfFunction[fn].push(line));

// "server.c:120", or else the module.
function placeOf(line, isWholePath = false) {
    const path = profile.files[lines.file[line]];
    if (!path) return lines.isUnnamed[line] ? '' : moduleOf(line);
    const file = isWholePath ? path : fileName(path);
    return lines.number[line] ? `${file}:${lines.number[line]}` : file;
}

// Beside its place, "<module>@app.py" is only "<module>".
function lineNameOf(line) {
    const name = nameOf(lines.fn[line]), suffix = `@${fileName(profile.files[lines.file[line]])}`;
    return name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}

// The first few of the different things that `say` makes of some lines.
function sayDistinct(some, say) {
    const texts = [...new Set(Array.from(some, (line) => say(line)))].filter((text) => text);
    return texts.slice(0, MOST_PLACES).join(', ') + (texts.length > MOST_PLACES ? ', …' : '');
}

const homeOf = (line) =>
    lines.isPython[line] ? fileName(profile.files[lines.file[line]]) : moduleOf(line);
const sayHome = (fn) => sayDistinct(linesOfFunction[fn], homeOf);
const sayWholeNames = (some) => fitText(sayDistinct(some, wholeNameOf));

// A name's outer scopes, or an address's module, and then the rest. A closure's number means
// nothing without the function that holds it.
const splitName = (name) => /^(.*(?:::(?!\{)|\+(?=0x))|)(.*)$/s.exec(name).slice(1);

// The style sheet shortens the scopes first, from their start.
function makeName(name) {
    const [scopes, rest] = splitName(fitText(name));
    return make(
        'span.name.scoped', {}, scopes && make('span.scopes', {}, make('bdi', {}, scopes)),
        make('span.clip', {}, rest));
}

// The remark gets only the room that the name and the place leave.
function makeWhere(name, place, title, remark) {
    return make(
        'div.where', {title}, makeName(name), make('span.quiet.place.clip', {}, ` ${place} `),
        remark && make('span.quiet.remark.clip', {}, remark));
}

function makeLineName(line, remark) {
    const title = `${fitText(wholeNameOf(line))}\n${placeOf(line, true)}`;
    return makeWhere(lineNameOf(line), placeOf(line), title, remark);
}

// The first few callers of the line that is to blame, each with one scope at most.
function sayCallers(site) {
    const sayCaller = (line) => nameOf(lines.fn[line]).replace(/^.*::(?=[^:]+::(?!\{))/s, '');
    const names = Array.from(stackOf(site, briefStacks).subarray(1, 7), sayCaller);
    return names.length ? `from ${names.join(' < ')}` : '';
}
