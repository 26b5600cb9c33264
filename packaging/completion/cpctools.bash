# shellcheck shell=bash
# bash completion for cpctools. The tool itself says what can come next.

_cpctools() {
    # bash splits words at = and :, which events have, so take them from the line.
    local line=${COMP_LINE:0:COMP_POINT} words answer name
    local typed=${line##*[[:space:]]}
    local last=${typed##*[,=]} replaced=${typed##*["${COMP_WORDBREAKS//[^=:]/}"]}
    read -ra words <<<"${line%"$typed"}"
    mapfile -t answer < <("$1" --complete "${words[@]:1}" "$typed" 2>/dev/null)

    COMPREPLY=()
    for name in "${answer[@]##:*}"; do
        [[ -n $name && ($name == "$last"* || ($name != -* && ${name,,} == "${last,,}"*)) ]] || continue
        name=${typed%"$last"}$name
        COMPREPLY+=("${name:${#typed}-${#replaced}}")
    done
    [[ ${answer[0]-} != :commands || $typed == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
}

complete -o default -F _cpctools cpustat cputrack busstat trapstat cputop callstat procstat
