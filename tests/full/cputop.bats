#!/usr/bin/env bats
# cputop's flame graph, drawn and used in a real browser.

load ../lib/browser

FIXTURE=$PROJECT/tests/fixtures/recordings/cputop/schema-1.jsonl

# use_page JAVASCRIPT: runs it in ./page.html once that is drawn, and fails on any script error.
use_page() {
    cat >>page.html <<END
<script>
const frameOf = name => [...document.querySelectorAll('.frame')].find(f => f.textContent === name);
const widthOf = name => Math.round(100 * frameOf(name).offsetWidth / frameOf('all').offsetWidth);
const type = text => { search.value = text; search.dispatchEvent(new Event('input')); };
const expect = (got, wanted) => { if (got !== wanted) throw Error(got + ' is not ' + wanted); };
$1
document.body.id = ['has', 'run'].join('-');
</script>
END
    browse page.html
    grep -q 'id="has-run"' dom
}

# page_of JSON...: the page of these stacks' members.
page_of() {
    needs_built cputop
    {
        head -n 1 "$FIXTURE"
        printf '{"type":"stack",%s}\n' "$@"
    } | cputop --replay - --format html >page.html
}

@test "frames are as wide as their share, and a click zooms" {
    page_of '"frames":["main","a","f"],"samples":70' '"frames":["main","b","g"],"samples":15' \
        '"frames":["main","b"],"samples":15'
    use_page "expect(widthOf('a'), 70); expect(widthOf('g'), 15);
        frameOf('b').click();
        expect(widthOf('b'), 100); expect(widthOf('g'), 50); expect(frameOf('a'), undefined);
        document.getElementById('reset').click();
        expect(widthOf('b'), 30);"
}

@test "search marks frames and counts recursion once" {
    page_of '"frames":["main","walk","walk"],"samples":40' '"frames":["main","operator[]"],"samples":60'
    use_page "type('^WA.k');
        expect(document.querySelectorAll('.frame.found').length, 2); expect(matched.textContent, '40.00% matched');
        type('operator['); expect(matched.textContent, '60.00% matched');
        dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));
        expect(document.querySelectorAll('.frame.found').length, 0);"
}

@test "search takes a name with brackets or dots as it stands" {
    page_of '"frames":["main","[libz.so.1]"],"samples":30' '"frames":["main","f.cold"],"samples":10' \
        '"frames":["main","f_cold"],"samples":60'
    use_page "type('[libz.so.1]'); expect(matched.textContent, '30.00% matched');
        type('[libm.so.6]'); expect(matched.textContent, '0.00% matched');
        type('f.cold'); expect(matched.textContent, '10.00% matched');
        type('libz|_cold'); expect(matched.textContent, '90.00% matched');"
}

@test "names stay text" {
    page_of '"frames":["<img src=x>","</script><h1>x"],"samples":1,"name":"<!--<script>"'
    use_page "expect(widthOf('<img src=x>'), 100); expect(document.querySelectorAll('img, h1').length, 1);"
}

@test "a run with no samples still draws" {
    page_of '"frames":[]'
    use_page "expect(document.querySelectorAll('.frame').length, 1);"
}
