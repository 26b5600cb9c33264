# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

record walks cpustat -c itlb-miss,sys 0.1 1
try doctor cpustat --doctor
