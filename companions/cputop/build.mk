cputop_HEADERS := curses.h
cputop_LIBRARIES := -lncursesw -ltinfo
