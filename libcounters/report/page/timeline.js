// The monitors' page: each figure over time, a heat map of subjects by time, and totals.

const RAMP =
    [ [ 22, 20, 48 ], [ 84, 28, 120 ], [ 176, 52, 108 ], [ 240, 116, 52 ], [ 252, 224, 110 ] ];
const QUALITIES = {
    e : 'estimated',
    p : 'partial: some of the sum is missing'
};
const GREY = [ 160, 166, 176, 150 ];
const MARGIN = {
    top : 8,
    right : 20,
    bottom : 22
};
const painters = [];

function short(value)
{
    if (value === null)
        return 'missing';
    const power =
        Math.min(5, Math.max(0, Math.floor(Math.log10(Math.abs(value) * 1.0005 || 1) / 3)));
    return Number((value / 1000 ** power).toPrecision(3)) +
           [ '', ' k', ' M', ' G', ' T', ' P' ][power];
}

function describe(value, quality)
{
    return quality === 'n' ? 'not counted' : `${short(value)} ${QUALITIES[quality] || ''}`;
}

function clock(seconds, length)
{
    if (length < 180)
        return Number(seconds.toPrecision(4)) + ' s';
    const two = number => String(Math.floor(number)).padStart(2, '0');
    const minutes = length < 3 * 3600 ? Math.floor(seconds / 60)
                                      : Math.floor(seconds / 3600) + ':' + two(seconds / 60 % 60);
    return minutes + ':' + two(seconds % 60);
}

function roundStep(range, count, steps = [ 1, 2, 5, 10 ], base = 10)
{
    const unit = base ** Math.floor(Math.log(range / count) / Math.log(base));
    return unit * (steps.find(step => step * unit >= range / count) || base);
}

function draw(parent, tag, attributes, text)
{
    return fill(document.createElementNS(parent.namespaceURI, tag), parent, attributes, text);
}

// An empty plot with its time axis. Step i lasts from edge(i) to edge(i + 1).
function makePlot(holder, times, left, height)
{
    holder.innerHTML = '<svg></svg>';
    const svg = holder.firstChild, width = holder.clientWidth - left - MARGIN.right,
          length = times.at(-1) || 1;
    const x = time => left + time / length * width;
    const count = Math.max(2, width / 80);
    const step = length < 180 ? roundStep(length, count)
                              : roundStep(length, count, [ 1, 2, 5, 10, 15, 30 ], 60);

    svg.setAttribute('width', holder.clientWidth);
    svg.setAttribute('height', height + MARGIN.top + MARGIN.bottom);
    for (let time = 0; time <= length * 1.001; time += step)
        draw(svg, 'text', {x : x(time), y : MARGIN.top + height + 16, 'text-anchor' : 'middle'},
             clock(time, length));
    return {
        svg,
        width,
        edge : i => x(i ? times[i - 1] : 0),
        stepAt : place => place < left ? -1 : times.findIndex(time => x(time) >= place),
        span : i => `${clock(i ? times[i - 1] : 0, length)} to ${clock(times[i], length)}`,
    };
}

// Runs of steps that have a value. Between them are gaps.
function runsOf(values)
{
    const runs = [];
    values.forEach((value, i) => {
        if (Number.isFinite(value))
            Number.isFinite(values[i - 1]) ? runs.at(-1).push(i) : runs.push([ i ]);
    });
    return runs;
}

function paintChart(holder, set, figure)
{
    const height = 130, left = 52, plot = makePlot(holder, set.times, left, height);
    const known = figure.overall.filter(Number.isFinite);
    const step = roundStep(Math.max(0, ...known) - Math.min(0, ...known) || 1, 4);
    const low = Math.floor(Math.min(0, ...known) / step),
          high = Math.max(low + 1, Math.ceil(Math.max(0, ...known) / step));
    const y = value => MARGIN.top + height * (high - value / step) / (high - low);

    for (let mark = low; mark <= high; mark++) {
        draw(plot.svg, 'line', {
            class : 'rule',
            x1 : left,
            x2 : left + plot.width,
            y1 : y(mark * step),
            y2 : y(mark * step)
        });
        draw(plot.svg, 'text', {x : left - 6, y : y(mark * step) + 4, 'text-anchor' : 'end'},
             short(mark * step));
    }
    for (const {0 : run, index} of figure.quality.matchAll(/[mn]+|e+|p+/g)) {
        const isGap = /[mn]/.test(run);
        draw(plot.svg, 'rect', {
            class : isGap ? 'm' : run[0],
            x : plot.edge(index),
            width : plot.edge(index + run.length) - plot.edge(index),
            y : MARGIN.top + (isGap ? 0 : height),
            height : isGap ? height : 3
        });
    }
    for (const run of runsOf(figure.overall)) {
        const points = run.map(i => `${plot.edge(i)},${y(figure.overall[i])} ${plot.edge(i + 1)},${
                                   y(figure.overall[i])}`)
                           .join(' ');
        draw(plot.svg, 'polygon', {
            class : 'area',
            points : `${plot.edge(run[0])},${y(0)} ${points} ${plot.edge(run.at(-1) + 1)},${y(0)}`
        });
        draw(plot.svg, 'polyline', {class : 'line', points});
    }
    explainOnHover(plot.svg, place => {
        const i = plot.stepAt(place);
        return i >= 0 && `${plot.span(i)}\n${describe(figure.overall[i], figure.quality[i])}`;
    });
}

function shade(share)
{
    const place = Math.max(0, Math.min(0.9999, share)) * (RAMP.length - 1),
          below = Math.floor(place);
    return RAMP[below].map((part, i) => part + (RAMP[below + 1][i] - part) * (place - below));
}

function paintCells(canvas, plot, set, figure, highest)
{
    const steps = set.times.length, context = canvas.getContext('2d');
    const image = context.createImageData(canvas.width, canvas.height);
    const shades = Array.from({length : 256}, (_, i) => [...shade(i / 255), 255]);

    for (let x = 0; x < canvas.width; x++) {
        const step = Math.max(0, plot.stepAt(plot.edge(0) + x + 0.5));
        for (let subject = 0; subject < canvas.height; subject++) {
            const value =
                figure.quality[step] === 'n' ? null : figure.cells[subject * steps + step];
            if (value !== '')
                image.data.set(
                    value === null ? GREY : shades[Math.max(0, Math.round(255 * value / highest))],
                    4 * (subject * canvas.width + x));
        }
    }
    context.putImageData(image, 0, 0);
}

function paintHeat(holder, top, set, figure)
{
    const subjects = set.subjects.length,
          rowHeight = Math.max(1, Math.min(22, Math.floor(520 / subjects)));
    const left = 12 + 6.4 * Math.min(26, Math.max(...set.subjects.map(name => name.length)));
    const plot = makePlot(holder, set.times, left, subjects * rowHeight);
    const highest = figure.cells.reduce((most, value) => value > most ? value : most, 0);
    const canvas = fill(document.createElement('canvas'), holder,
                        {width : Math.max(1, Math.floor(plot.width)), height : subjects});

    top.textContent = short(highest) + (figure.isRate ? ' per second' : '') +
                      (/[ep]/.test(figure.cellQuality) ? ', some estimated or partial' : '');
    Object.assign(canvas.style, {
        left : left + 'px',
        top : MARGIN.top + 'px',
        width : canvas.width + 'px',
        height : subjects * rowHeight + 'px'
    });
    paintCells(canvas, plot, set, figure, highest || 1);
    for (let subject = 0; subject < subjects;
         subject += 2 ** Math.ceil(Math.log2(Math.ceil(13 / rowHeight))))
        draw(
            plot.svg, 'text',
            {x : left - 6, y : MARGIN.top + (subject + 0.5) * rowHeight + 4, 'text-anchor' : 'end'},
            set.subjects[subject].slice(0, 26));
    explainOnHover(canvas, (x, y) => {
        const step = plot.stepAt(x + left),
              subject = Math.min(subjects - 1, Math.floor(y / rowHeight));
        const cell = subject * set.times.length + step;
        return step >= 0 && (figure.cells[cell] !== '' || figure.quality[step] === 'n') &&
               `${set.subjects[subject]}, ${plot.span(step)}\n` +
                   describe(figure.cells[cell], figure.cellQuality[cell]);
    });
}

function addHeat(set)
{
    const figures = set.figures.filter(figure => figure.cells);
    if (!figures.length)
        return;
    const card = add(document.body, 'div', 'card heat'), bar = add(card, 'div', 'bar'),
          holder = add(card, 'div', 'plot');
    const buttons = figures.map(figure => add(bar, 'button', '', figure.name));
    const key = add(bar, 'span', 'key', '0');
    add(key, 'span', 'ramp').style.background =
        `linear-gradient(to right, ${RAMP.map(colour => `rgb(${colour})`)})`;
    const top = add(key, 'span');
    add(key, 'span', 'swatch');
    add(key, 'span', '', 'missing or not counted');
    if (set.subjects.length < set.subjectCount)
        add(card, 'p', 'faint',
            `The busiest ${set.subjects.length} of ${set.subjectCount}. The ${
                data.top ? '' : 'charts and '}totals cover all.`);

    let chosen = 0;
    const paint = () => {
        buttons.forEach((button, i) => button.setAttribute('aria-pressed', i === chosen));
        paintHeat(holder, top, set, figures[chosen]);
    };
    buttons.forEach((button, i) => button.onclick = () => paint(chosen = i));
    painters.push(paint);
}

// A chart adds up the rows that were shown, which need not be all that was counted.
function chartScope(set)
{
    const means = data.showsMeans ? ' means' : '';
    if (data.top)
        return `, each tick's top ${data.top}${means}${data.top > 1 ? ' together' : ''}`;
    if (set.subjectCount > 1)
        return `, all ${set.subjectCount}${means} together`;
    return means && ', mean';
}

function addSet(set)
{
    add(document.body, 'h2', '', data.sets.length > 1 ? set.label : 'Over time');
    const grid = add(document.body, 'div', 'grid');
    for (const figure of set.figures) {
        const card = add(grid, 'div', 'card chart'), title = add(card, 'h3', '', figure.name),
              holder = add(card, 'div', 'plot');
        add(title, 'span', '', (figure.isRate ? ' per second' : '') + chartScope(set));
        const caveats = [
            /m/.test(figure.quality) && 'grey: missing',
            /n/.test(figure.quality) && 'grey: not counted',
            /[ep]/.test(figure.quality) && 'underlined: estimated or partial'
        ];
        if (caveats.some(Boolean))
            add(card, 'p', 'warn', caveats.filter(Boolean).join(' \u00b7 '));
        painters.push(() => paintChart(holder, set, figure));
    }
    if (set.figures.length < set.figureCount)
        add(document.body, 'p', 'faint',
            `The first ${set.figures.length} of ${set.figureCount}. The totals have all.`);
    addHeat(set);
}

function addTotal(parent, total)
{
    const card = add(parent, 'div', 'card'), title = add(card, 'h3', '', total.set),
          table = add(card, 'table', 'totals');
    add(title, 'span', '',
        ` ${total.subject}, ${Number(total.seconds.toPrecision(5))} s` +
            (total.ran ? `: its turns, ${Math.round(100 * total.ran)}% of the run` : ''));
    const head = add(table, 'tr');
    ['', 'total', 'per second', ''].forEach(text => add(head, 'th', text && 'number', text));
    for (const line of total.lines) {
        const row = add(table, 'tr');
        add(row, 'td', '', line.name).style.whiteSpace = 'nowrap';
        add(row, 'td', 'number',
            line.value === null              ? '-'
            : typeof line.value === 'string' ? BigInt(line.value).toLocaleString('en')
                                             : short(line.value));
        add(row, 'td', 'number', line.rate === null ? '' : short(line.rate));
        add(row, 'td', 'warn', line.note);
    }
}

addHeading();
data.sets.filter(set => set.figures.length).forEach(addSet);
if (data.ticksPerStep > 1)
    add(document.body, 'p', 'faint', `Each step of time adds up ${data.ticksPerStep} ticks.`);
if (data.totals.length || data.summary)
    add(document.body, 'h2', '', data.showsMeans ? 'Totals, as means' : 'Totals');
const totals = add(document.body, 'div', 'grid');
data.totals.forEach(total => addTotal(totals, total));
if (data.summary)
    add(add(document.body, 'div', 'card'), 'pre', '', data.summary.replace(/^\n/, ''));
addFacts();
const paintAll = () => painters.forEach(paint => paint());
paintAll();
addEventListener('resize', paintAll);
