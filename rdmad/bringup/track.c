/* SPDX-License-Identifier: MIT */

#include "bringup/track.h"
#include "base/clock.h"

#define CONFLICT_WINDOW (10 * USEC_PER_MINUTE)
#define BACKOFF_MIN (10 * USEC_PER_SEC)
#define BACKOFF_MAX (10 * USEC_PER_MINUTE)

/* More than one, since a later step can undo an earlier one: joining a bond takes a link down. */
#define TRIES_MAX 3

/* Trying these again would wear the flash, or stall the node in the hunt for free memory. */
static bool is_tried_once(const Kind *kind) {
        return kind->flags & (KIND_FLASH | KIND_MAY_FALL_SHORT);
}

void tracker_clear(Tracker *tracker) {
        FOREACH(track, tracker->tracks, tracker->n_tracks)
                free(track->target);
        free(tracker->tracks);
        *tracker = (Tracker){};
}

Track *tracker_get(Tracker *tracker, const Kind *kind, const char *target, int64_t instance) {
        FOREACH(track, tracker->tracks, tracker->n_tracks) {
                if (track->kind != kind || !streq(track->target, target))
                        continue;

                if (track->instance != instance)
                        *track = (Track){ .kind = kind,
                                          .target = track->target,
                                          .instance = instance,
                                          .tries = track->tries };
                return track;
        }

        tracker->tracks = xreallocarray(tracker->tracks, tracker->n_tracks + 1, sizeof(Track));
        tracker->tracks[tracker->n_tracks] =
                (Track){ .kind = kind, .target = xstrdup(target), .instance = instance };
        return &tracker->tracks[tracker->n_tracks++];
}

bool track_is_stopped(const Track *track, uint64_t now) {
        return track->conflict || (track->failed && now < track->retry_at);
}

bool track_fail(Track *track, const char *reason, uint64_t now) {
        bool is_new = !track->failed || !streq(track->failure.message, reason);

        track->failed = true;
        error_format(&track->failure, 0, "%s", reason);
        track->backoff = MIN(MAX(2 * track->backoff, BACKOFF_MIN), BACKOFF_MAX);
        track->retry_at = is_tried_once(track->kind) ? USEC_INFINITY : now + track->backoff;
        return is_new;
}

static bool count_revert(Track *track, uint64_t now) {
        memmove(&track->reverts[1], &track->reverts[0], sizeof(track->reverts) - sizeof(track->reverts[0]));
        track->reverts[0] = now;

        uint64_t oldest = track->reverts[CONFLICT_REVERTS - 1];
        return oldest != 0 && now - oldest <= CONFLICT_WINDOW;
}

bool track_begin(Track *track, const Step *step, uint64_t now, Error *error) {
        if (step->unread)
                return true;

        if (track->reached && !track->failed && count_revert(track, now)) {
                track->conflict = true;
                error_format(
                        error, 0,
                        "conflict: something keeps changing it from %s to %s, so rdmad has stopped repairing it; stop that, then run rdmactl apply",
                        step->to, step->from);
                return false;
        }
        if (track->tries++ < (is_tried_once(track->kind) ? 1 : TRIES_MAX))
                return true;

        if (track->kind->flags & KIND_MAY_FALL_SHORT)
                error_format(error, 0, "the kernel could reserve only %s of %s", step->from, step->to);
        else
                error_format(error, 0, "did not stick: setting it to %s succeeded, but it reads %s",
                             step->to, step->from);
        return false;
}

static void track_reach(Track *track, uint64_t now) {
        track->reached = true;
        track->backoff = 0;

        /* A conflict outlasts a moment of agreement, which may be the rival's doing. */
        if (track->conflict && now - track->reverts[0] <= CONFLICT_WINDOW)
                return;

        track->conflict = false;
        track->failed = false;
}

void tracker_settle(Tracker *tracker, const Plan *plan, uint64_t now) {
        size_t n = 0;

        FOREACH(setting, plan->settings, plan->n_settings)
                if (!setting->only_checked && !plan_find_step(plan, setting->kind, setting->target))
                        track_reach(tracker_get(tracker, setting->kind, setting->target,
                                                setting->reading.instance),
                                    now);

        FOREACH(track, tracker->tracks, tracker->n_tracks) {
                track->tries = 0;
                if (plan_find_setting(plan, track->kind, track->target) ||
                    plan_find_step(plan, track->kind, track->target))
                        tracker->tracks[n++] = *track;
                else
                        free(track->target);
        }
        tracker->n_tracks = n;
}

void tracker_list_troubles(const Tracker *tracker, Arena *arena, Notes *notes) {
        FOREACH(track, tracker->tracks, tracker->n_tracks)
                if (track->failed)
                        *ARENA_APPEND(arena, notes->troubles, notes->n_troubles) =
                                (Trouble){ track->kind->name, arena_strdup(arena, track->target),
                                           arena_strdup(arena, track->failure.message) };
}
