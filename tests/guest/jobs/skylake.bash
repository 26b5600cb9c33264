# shellcheck shell=bash
# shellcheck source=tests/guest/jobs/common.bash
source "${BASH_SOURCE%/*}/common.bash"

six=cycles,instructions,branches,branch-misses,cache-references,cache-misses

record rotation cpustat -c pic0=cycles,pic1=instructions,sys -c pic0=branches,pic1=branch-misses,sys 0.25 4
record track cputrack -T 0.1 -c pic0=Cycle_cnt,pic1=Instr_cnt,pic2=0xff work threads 2 '{' spin 100 '}' fork 2 '{' spin 20 '}' sleep 300 exit 7
try devices busstat -l
try dram-events busstat -e dram0
record dram busstat -w dram0,pic0=mem_reads,pic1=mem_writes 0.3 2
record traps trapstat 0.3 2
try perf perf stat -x, -a -A -e '{cycles,instructions},{branches,branch-misses},uncore_imc_0/event=4,umask=3,name=reads/' true
try perf-task perf stat -x, -e '{cycles:u,instructions:u}' true

record modes cpustat --cpus 1 -c cycles,cycles,cycles,cycles:k,sys1,sys2,nouser2 0.1 1
record attributes cpustat --cpus 1 -c 0x2e,0xc2,r01c2,cpu/event=0xd1,umask=8/,umask0=0x41,cmask1=2,inv1,edge1,sys 0.1 1
record names cpustat --cpus 1 -c BR_INST_RETIRED.NEAR_CALL,skx::l2_rqsts:miss,PAPI_tot_ins,OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE 0.1 1
record split cpustat -c "$six,page-faults,sys" 0.4 1
record multiplex cpustat --multiplex -c cycles,instructions,0xff,sys -c branches,branch-misses,cache-misses,sys 0.4 1
record formulas cpustat --cpus 1 -c "$six,sys" --metric ipc=instructions/cycles --metric 'a=(branches+branch-misses)/cycles' \
    --metric 'b=(cache-references+cache-misses)/cycles' 0.4 1
for preset in ipc cache branch tlb topdown flops os; do
    record "preset-$preset" cpustat --cpus 1 --preset "$preset" 0.3 1
done
record default cpustat 0.1 1
json sockets cpustat -A soc -c 0xff,cycles,sys 0.1 1
try unsupported cpustat -c stalled-cycles-backend 0.1 1
try mistyped cpustat -c BR_INST_RETIRED.NEAR_CAL 0.1 1
record period cpustat --cpus 1 -p 1 -c cycles -c instructions 0.2 2

record passes cputrack --passes -c cycles,instructions,branches,0xff -c branch-misses,cache-misses,cache-references,0xff work spin 20
record passes-split cputrack --passes --preset flops work spin 20
record follow-brief cputrack -f -T 0 --preset flops,cache,branch work spin 300 serial 4 '{' calls 1 '}'
record track-split cputrack -T 0 -c "$six,task-clock" work spin 300
record follow-split cputrack -f -T 0 -c "$six,task-clock" work threads 2 '{' spin 300 '}'
record track-rotation cputrack -T 0.1 -c cycles,0xff -c instructions,0xff work spin 600
record follow cputrack -f -T 0.1 -c cycles,instructions,0xff work threads 3 '{' spin 50 '}' fork 2 '{' serial 2 '{' '}' '}'
work spawn 2 '{' spin 600000 '}' touch /tmp/started &
work await /tmp/started
record attach cputrack -T 0.2 -N 1 -c cycles,0xff -p $!
record attach-follow cputrack -f -T 0.2 -N 1 -c cycles,0xff -p $!
kill $!
wait
try track-uncore cputrack -c uncore_imc_0/cas_count_read/ true
try sample-uncore cputop -c uncore_imc_0/cas_count_read/ true
try library-uncore count uncore_imc_0/cas_count_read/ loop 2
record cpus-uncore cpustat -c uncore_imc_0/cas_count_read/ 0.1 1

try own count 0xfe,0xfe events 100
try own-toggled count 0xfe,cycles toggled 1000
try own-mixed count 0xfe,page-faults events 100
try own-region count 0xfe bursts 100
try own-shared count 0xfe,0xfe,0xfe,0xfe,0xfe,0xfe events 40
try own-timed count cycles,0xff,cycles events 20

record brief-bus busstat -r dram0 0.002 20
record brief-traps trapstat -e dtlb-miss 0.002 20
try opens strace -f -e trace=%file -o opens.calls sh -c "busstat 0.01 1 && cpustat -c $six 0.01 1"

record bandwidth busstat 0.2 1
json bandwidth-sockets busstat 0.2 1
try bandwidth-devices busstat --by device 0.2 1
record bus-rotation busstat -w dram0,pic0=mem_reads,pic1=mem_writes -w dram0,pic0=clockticks -r dram3 0.25 4
record bus-all busstat -w dram,pic0=mem_reads -w dram2,pic0=mem_writes 0.1 1
record bus-sums busstat -a -n -r dram0 0.2 3
record bus-names busstat -w uncore_imc,pic0=cas_count_read,pic1=UNC_M_CAS_COUNT.WR,pic2=0x102 -w uncore_cha_0,pic0=UNC_C_CLOCKTICKS 0.1 1
record bus-split busstat -w dram0,mem_reads,mem_writes,0x11,0x12,0x13,0x14 0.4 1
record power busstat -r power 0.2 1

record tlb trapstat -t 0.5 1
record tlb-sizes trapstat -T 0.5 1
try tlb-parsable trapstat -t -P 0.3 1
record traps-parsable trapstat -P -e dtlb-miss 0.2 1
record traps-command trapstat -a work faults 1000 calls 5000

try doctor cpustat --doctor
try list cpustat --list
try list-pattern cputrack --list near_call
try bus-list busstat --list
try help cpustat -h

for level in 3 2 1; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    try "user$level-cpustat" as_user cpustat -c cycles 0.1 1
    try "user$level-user" as_user cputrack --record "user$level-user.json" -c cycles,0xff true
    try "user$level-sys" as_user cputrack --record "user$level-sys.json" -c cycles,0xff,sys true
    try "user$level-faults" as_user cputrack --record "user$level-faults.json" -c page-faults,context-switches,cpu-migrations \
        work kernel-faults 1000 naps 20
    try "user$level-default" as_user cputrack --record "user$level-default.json" true
done
echo 2 >/proc/sys/kernel/perf_event_paranoid
try user2-doctor as_user cputrack --doctor
try user2-own as_user count 0xfe events 10
echo 3 >/proc/sys/kernel/perf_event_paranoid
try user-default as_user cpustat 0.1 1
try user-dram as_user busstat -r dram0 0.1 1
try user-busstat as_user busstat 0.1 1
try user-trapstat as_user trapstat --record user-trapstat.json 0.2 1
try user-doctor as_user cputrack --doctor
