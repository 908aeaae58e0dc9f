/* Preloaded into dcb. That of iproute2 6.1 numbers its requests by the second, and takes the acknowledgement
 * of one for the answer to the next. It fails with "Protocol error" if a second ends between the two. */

#include <time.h>

time_t time(time_t *timer) {
        if (timer)
                *timer = 1;
        return 1;
}
