# shellcheck shell=bash
# What the x86-64 guest's counters must read. model/rates.c and pmu/rates.c hold the same figures.
# A rate is in counts per second. Numbers may be decimal or 0x hexadecimal.

# rig_core_rate CONFIG [core|atom|amd [CONFIG1]]: of a raw event that does not follow the top-down split.
rig_core_rate() {
    local kind=${2:-core} step=4000
    [[ $kind != atom ]] || step=2000
    _rig_rate_of "$kind" $(($1)) $((${3:-0})) $step
}

# rig_uncore_rate CONFIG: of the first device on the first socket, before the alias's .scale.
rig_uncore_rate() {
    _rig_rate_of uncore $(($1)) 0 1000
}

# _rig_rate_of TABLE CONFIG CONFIG1 STEP
_rig_rate_of() {
    local config=$2 config1=$3 step=$4 unit=1000000 known
    case $1 in
    core)
        known=([0x3c]=2000 [0x20003c]=2000 [0xc0]=4000 [0x4f2e]=80 [0x412e]=20 [0xc4]=800 [0xc5]=16
            [0x300]=1000 [0x13c]=1000 [0x23c]=1000)
        ;;
    atom)
        known=([0x3c]=1000 [0xc0]=1000 [0x4f2e]=40 [0x412e]=8 [0xc4]=200 [0xc5]=10 [0x300]=1000 [0x13c]=1000)
        ;;
    amd)
        known=([0x76]=2000 [0xc0]=4000 [0xff60]=80 [0x964]=20 [0xc2]=800 [0xc3]=16 [0xa9]=400)
        ;;
    uncore)
        unit=1000
        known=([0x304]=3000 [0xc04]=1000
            [0xf04]=4000 [0x3004]=1500 [0x20ff]=4000 [0x21ff]=1500
            [0x22]=4000 [0x23]=1500 [0x30ff]=1500 [0x10ff]=5500
            [0xcf05]=5000 [0xcf06]=6000 [0xf005]=2000 [0xf006]=2500
            [0x10a]=7000 [0x20a]=3500 [0xa]=10500
            [0x3807]=1000 [0x3847]=2000 [0x3887]=3000 [0x38c7]=4000
            [0x100003807]=5000 [0x100003847]=6000 [0x100003887]=7000 [0x1000038c7]=8000)
        ;;
    esac
    if ((config >= 0 && config1 == 0)) && [[ -n ${known[config]-} ]]; then
        echo $((known[config] * unit))
        return
    fi
    # Bash's numbers are signed, so reduce each half: 2^32 mod 65521 is 225.
    local low=$(((config & 0xffffffff) + 3 * (config1 & 0xffffffff)))
    local high=$(((config >> 32 & 0xffffffff) + 3 * (config1 >> 32 & 0xffffffff)))
    echo $((step * (1 + (low + 225 * high) % 65521)))
}
