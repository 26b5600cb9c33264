// A flame graph that grows down from its root, so that it starts where the page does.

const ROW = 20;
const NARROWEST = 1.5; // pixels; what is narrower appears on zooming in
const TABLE_ROWS = 15;

const functions = data.functions.map(([ name, object, isKernel ]) => ({name, object, isKernel}));
const root = {
    code : {name : 'all', object : ''},
    own : 0,
    weight : 0,
    depth : 0,
    children : []
};
const nodes = [ root ];
let zoomed = root;

function buildTree()
{
    for (let i = 0; i < data.nodes.length; i += 3) {
        const parent = nodes[data.nodes[i]], own = data.nodes[i + 2];
        const code = functions[data.nodes[i + 1]];
        const node = {parent, code, own, weight : own, depth : parent.depth + 1, children : []};
        parent.children.push(node);
        nodes.push(node);
    }
    for (let i = nodes.length - 1; i > 0; i--)
        nodes[i].parent.weight += nodes[i].weight;
    for (const node of nodes)
        node.children.sort((a, b) => b.weight - a.weight);
}

function percent(part, whole = root.weight)
{
    return (whole ? 100 * part / whole : 0).toFixed(2) + '%';
}

// The same for a name wherever it stands.
function shadeOf(name)
{
    let hash = 0;
    for (const character of name)
        hash = (hash * 31 + character.codePointAt(0)) % 997;
    return hash / 997;
}

function describe(node)
{
    const lines = [
        node.code.name, node.code.object,
        `${node.weight.toLocaleString('en')} ${data.unit}, ${percent(node.weight)} of all`,
        node.own && `${percent(node.own)} in the function itself`,
        node.depth > zoomed.depth && zoomed !== root &&
            `${percent(node.weight, zoomed.weight)} of ${zoomed.code.name}`
    ];
    return lines.filter(Boolean).join('\n');
}

function addFrame(node, left, width)
{
    const {name, object, isKernel, isFound} = node.code;
    const classes = [
        'frame', isKernel && 'kernel', !object && 'marker', isFound && 'found',
        node.depth < zoomed.depth && 'above'
    ];
    const frame = add(flame, 'div', classes.filter(Boolean).join(' '), width > 24 ? name : '');
    frame.style.cssText =
        `left:${left}px;width:${width}px;top:${node.depth * ROW}px;--shade:${shadeOf(name)}`;
    frame.node = node;
}

function draw()
{
    const width = flame.clientWidth, scale = width / (zoomed.weight || 1);
    let deepest = 0;

    flame.replaceChildren();
    for (let node = zoomed.parent; node; node = node.parent)
        addFrame(node, 0, width);
    for (const waiting = [ [ zoomed, 0 ] ]; waiting.length;) {
        let [node, left] = waiting.pop();
        addFrame(node, left, node.weight * scale);
        deepest = Math.max(deepest, node.depth);
        for (const child of node.children) {
            if (child.weight * scale >= NARROWEST)
                waiting.push([ child, left ]);
            left += child.weight * scale;
        }
    }
    flame.style.height = (deepest + 1) * ROW + 'px';
    reset.disabled = zoomed === root;
}

function zoomTo(node)
{
    zoomed = node;
    draw();
}

// The weight of the stacks that have such a function, each counted once.
function weightUnder(isWanted)
{
    let weight = 0;
    for (const node of nodes.slice(1)) {
        node.isCounted = node.parent.isCounted || isWanted(node.code);
        if (node.isCounted && !node.parent.isCounted)
            weight += node.weight;
    }
    return weight;
}

function find(isWanted)
{
    for (const code of functions)
        code.isFound = Boolean(search.value) && isWanted(code);
    matched.textContent =
        search.value ? `${percent(weightUnder(code => code.isFound))} matched` : '';
    draw();
}

// Names are full of brackets, dots and stars. Text is an expression only if no name has it, and
// never if it has the form of "[libz.so.1]", which would match any of those letters.
function findTyped()
{
    const text = search.value.toLowerCase(),
          hasText = ({name}) => name.toLowerCase().includes(text);
    let pattern = null;
    try {
        if (!functions.some(hasText) && !/^\s*\[[^\]]*\]\s*$/.test(text))
            pattern = new RegExp(search.value, 'i');
    } catch {
    }
    find(pattern ? ({name}) => pattern.test(name) : hasText);
}

function addHottest()
{
    const own = new Map();
    for (const node of nodes)
        if (node.own)
            own.set(node.code, (own.get(node.code) || 0) + node.own);

    add(document.body, 'h2', '', 'Hottest functions');
    const table = add(add(document.body, 'div', 'card'), 'table', 'totals');
    const titles = add(table, 'tr');
    ['self', 'total', 'object', 'symbol'].forEach(
        (title, column) => add(titles, 'th', column < 2 ? 'number' : '', title));
    for (const [code, weight] of [...own].sort((a, b) => b[1] - a[1]).slice(0, TABLE_ROWS)) {
        const row = add(table, 'tr');
        add(row, 'td', 'number', percent(weight));
        add(row, 'td', 'number', percent(weightUnder(other => other === code)));
        add(row, 'td', 'faint', code.object);
        add(row, 'td', '', code.name);
        row.addEventListener('click', () => {
            search.value = code.name;
            find(other => other === code);
            bar.scrollIntoView();
        });
    }
}

buildTree();
add(document.head, 'style', '', data.style);
addHeading();
add(document.body, 'p', data.has_losses ? 'warn' : '', data.summary);

const bar = add(document.body, 'div', 'bar');
const search = fill(document.createElement('input'), bar, {
    id : 'search',
    type : 'search',
    placeholder : 'Search: text or expression ( / )',
    'aria-label' : 'Search'
});
const reset = fill(document.createElement('button'), bar, {id : 'reset'}, 'Reset zoom');
const matched = fill(document.createElement('span'), bar, {id : 'matched'});
const key = add(bar, 'span', 'key', 'Click a frame to zoom');
for (const kind of ['user', 'kernel', 'found']) {
    add(key, 'span', 'swatch ' + kind);
    add(key, 'span', '', kind);
}
const flame =
    fill(document.createElement('div'), add(document.body, 'div', 'card'), {id : 'flame'});
addHottest();
addFacts();

let pointedAt = null;
flame.addEventListener('pointermove', event => pointedAt = event.target.node);
explainOnHover(flame, () => pointedAt && describe(pointedAt));
flame.addEventListener('click', event => event.target.node && zoomTo(event.target.node));
reset.addEventListener('click', () => zoomTo(root));
search.addEventListener('input', findTyped);
addEventListener('keydown', event => {
    if (event.key === '/' && event.target !== search) {
        event.preventDefault();
        search.focus();
    } else if (event.key === 'Escape') {
        search.value = '';
        zoomed = root;
        findTyped();
    }
});
addEventListener('resize', draw);
draw();
