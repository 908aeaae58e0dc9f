/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "helpers/health/archive.h"

/* The log is folded into the database at 1 MiB. It grows beyond that only while a reader holds on to its
 * start. */
#define LOG_SIZE_MAX ((int64_t) 4 << 20)
#define PRUNE_ROWS 500
/* Where there are many queue pairs, the users are listed only once a minute. */
#define USER_GAP_MSEC 120000

static const char settings[] =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = 64;"
        "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 0";

static const char schema[] =
        "PRAGMA auto_vacuum = FULL; BEGIN;"
        "CREATE TABLE ports (id INTEGER PRIMARY KEY, network TEXT, device TEXT, port INTEGER);"
        "CREATE TABLE samples (time INTEGER, port INTEGER, msec INTEGER, temperature INTEGER, rx_power INTEGER,"
        " tx_power INTEGER, %s INTEGER, PRIMARY KEY (time, port)) WITHOUT ROWID;"
        "CREATE TABLE users (port INTEGER, pid INTEGER, name TEXT, uid INTEGER, job TEXT, first INTEGER, last INTEGER);"
        "CREATE INDEX users_by_time ON users (last);"
        "CREATE TABLE events (usec INTEGER, id TEXT, summary TEXT, network TEXT, own INTEGER,"
        " PRIMARY KEY (usec, id, summary)) WITHOUT ROWID;"
        "PRAGMA user_version = %d; COMMIT";

void archive_close(Archive *a) {
        (void) sqlite3_finalize(TAKE_PTR(a->insert));
        (void) sqlite3_close(TAKE_PTR(a->db));
}

static int check_for_damage(Archive *a, Error *error) {
        int64_t sound = 0;

        if (database_run(a->db, &sound, "SELECT quick_check = 'ok' FROM pragma_quick_check", "") !=
            SQLITE_OK)
                return database_error(a->db, error);
        return sound ? 0 : error_set(error, -EBADMSG, "%s is damaged", a->path);
}

static int archive_open(Archive *a, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings names = {}, marks = {};
        int64_t version;
        int r;

        r = database_open(a->path, true, &a->db, &version, error);
        if (r >= 0 && !a->checked)
                r = check_for_damage(a, error);
        if (r < 0)
                return r;

        a->checked = true;
        for (Counter counter = 0; counter < COUNTERS; counter++) {
                *LIST_APPEND(arena, &names) = word_of(&counter_words, counter);
                *LIST_APPEND(arena, &marks) = "?";
        }

        const char *create = version > 0
                                     ? ""
                                     : arena_printf(arena, schema, strings_join(arena, &names, " INTEGER, "),
                                                    DATABASE_VERSION);
        const char *insert = arena_printf(
                arena,
                "INSERT OR IGNORE INTO samples (time, port, msec, temperature, rx_power, tx_power, %s)"
                " VALUES (?, ?, ?, ?, ?, ?, %s)",
                strings_join(arena, &names, ", "), strings_join(arena, &marks, ", "));
        if (sqlite3_exec(a->db, create, NULL, NULL, NULL) != SQLITE_OK ||
            sqlite3_exec(a->db, settings, NULL, NULL, NULL) != SQLITE_OK ||
            database_prepare(a->db, &a->insert, insert, "") != SQLITE_OK)
                return database_error(a->db, error);
        return 0;
}

/* Someone may have removed or replaced the file. */
static int archive_reach(Archive *a, Error *error) {
        int moved = 0;

        if (a->db && sqlite3_file_control(a->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
            moved) {
                archive_close(a);
                a->checked = false;
        }
        return a->db ? 0 : archive_open(a, error);
}

/* Only the latest damaged one is kept. Closing rolls back what was begun. */
static int archive_fail(Archive *a, int r, const Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *aside = arena_printf(arena, "%s.damaged", a->path);

        archive_close(a);
        if (r == -EBADMSG && rename(a->path, aside) == 0) {
                log_warning("%s. Keeping it as %s, and beginning a new one.", error->message, aside);
                (void) unlink(arena_printf(arena, "%s-wal", a->path));
                (void) unlink(arena_printf(arena, "%s-shm", a->path));
        }
        return r;
}

static int find_port(sqlite3 *db, const ArchivedSample *sample, int64_t *ret) {
        int r;

        *ret = -1;
        r = database_run(db, ret, "SELECT id FROM ports WHERE network IS ? AND device = ? AND port = ?",
                         "ssi", sample->network, sample->device, (int64_t) sample->port);
        if (r != SQLITE_OK || *ret >= 0)
                return r;

        r = database_run(db, NULL, "INSERT INTO ports (network, device, port) VALUES (?, ?, ?)", "ssi",
                         sample->network, sample->device, (int64_t) sample->port);
        *ret = sqlite3_last_insert_rowid(db);
        return r;
}

static int insert_sample(Archive *a, int64_t msec, int64_t port, const ArchivedSample *sample) {
        const int64_t head[] = { msec,
                                 port,
                                 sample->slice.msec,
                                 sample->optics.temperature,
                                 sample->optics.rx_power,
                                 sample->optics.tx_power };

        (void) sqlite3_reset(a->insert);
        (void) sqlite3_clear_bindings(a->insert);
        for (size_t i = 0; i < ELEMENTSOF(head) + COUNTERS; i++) {
                int64_t value = i < ELEMENTSOF(head) ? head[i]
                                                     : sample->slice.counts.of[i - ELEMENTSOF(head)];

                if (value >= 0)
                        (void) sqlite3_bind_int64(a->insert, (int) i + 1, value);
        }

        int r = sqlite3_step(a->insert);
        a->written++;
        return r == SQLITE_DONE ? SQLITE_OK : r;
}

/* It may have begun at any time since the sample before. */
static int note_user(sqlite3 *db, int64_t msec, int64_t port, int64_t length, const PortUser *user) {
        int r;

        r = database_run(
                db, NULL,
                "UPDATE users SET last = ?1 WHERE last BETWEEN ?2 AND ?1 AND port = ?3 AND pid = ?4 AND name = ?5",
                "iiiis", msec, msec - length - USER_GAP_MSEC, port, (int64_t) user->pid, user->name);
        if (r != SQLITE_OK || sqlite3_changes(db) > 0)
                return r;
        return database_run(db, NULL, "INSERT INTO users VALUES (?, ?, ?, ?, ?, ?, ?)", "iisisii", port,
                            (int64_t) user->pid, user->name, user->uid, user->job, msec, msec);
}

static int write_sample(Archive *a, int64_t msec, const ArchivedSample *sample) {
        int64_t port;
        int r;

        r = find_port(a->db, sample, &port);
        if (r == SQLITE_OK)
                r = insert_sample(a, msec, port, sample);
        FOREACH(user, sample->users, sample->n_users)
                if (r == SQLITE_OK)
                        r = note_user(a->db, msec, port, sample->slice.msec, user);
        return r;
}

static int write_batch(Archive *a, const ArchiveBatch *batch, Error *error) {
        int r;

        r = database_run(a->db, NULL, "BEGIN IMMEDIATE", "");
        FOREACH(sample, batch->samples, batch->n_samples)
                if (r == SQLITE_OK)
                        r = write_sample(a, batch->msec, sample);
        FOREACH(event, batch->events, batch->n_events)
                if (r == SQLITE_OK)
                        r = database_run(a->db, NULL, "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)",
                                         "isssi", event->usec, event->id, event->summary, event->network,
                                         (int64_t) event->own);
        if (r == SQLITE_OK)
                r = database_run(a->db, NULL, "COMMIT", "");
        return r == SQLITE_OK ? 0 : database_error(a->db, error);
}

static int bound_log(Archive *a, Error *error) {
        _cleanup_free_ char *path = xasprintf("%s-wal", a->path);
        struct stat st;

        if (stat(path, &st) < 0 || st.st_size < LOG_SIZE_MAX ||
            sqlite3_wal_checkpoint_v2(a->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK)
                return 0;
        return sqlite3_errcode(a->db) == SQLITE_BUSY
                       ? error_set(error, -EBUSY,
                                   "a reader of %s has kept its transaction open for too long", a->path)
                       : database_error(a->db, error);
}

int archive_write(Archive *a, const ArchiveBatch *batch, Error *error) {
        int r = -EBADMSG;

        for (int attempt = 0; attempt < 2 && r == -EBADMSG; attempt++) {
                r = archive_reach(a, error);
                if (r >= 0)
                        r = bound_log(a, error);
                if (r >= 0)
                        r = write_batch(a, batch, error);
                if (r < 0)
                        (void) archive_fail(a, r, error);
        }
        if (r >= 0)
                (void) sqlite3_db_release_memory(a->db);
        return r;
}

/* Drops what is older than `before`, but no more than about so many rows of each table. */
static int drop_oldest(sqlite3 *db, int64_t before, int64_t rows) {
        int64_t sample = INT64_MAX, event = INT64_MAX;
        int r;

        r = database_run(db, &sample, "SELECT time + 1 FROM samples ORDER BY time LIMIT 1 OFFSET ?", "i",
                         rows);
        if (r == SQLITE_OK)
                r = database_run(db, &event,
                                 "SELECT usec / 1000 + 1 FROM events ORDER BY usec LIMIT 1 OFFSET ?", "i",
                                 rows);

        before = MIN(before, MIN(sample, event));
        if (r == SQLITE_OK)
                r = database_run(db, NULL, "DELETE FROM samples WHERE time < ?", "i", before);
        if (r == SQLITE_OK)
                r = database_run(db, NULL, "DELETE FROM users WHERE last < ?", "i", before);
        return r == SQLITE_OK
                       ? database_run(db, NULL, "DELETE FROM events WHERE usec < ? * 1000", "i", before)
                       : r;
}

static int prune(Archive *a, int64_t before, uint64_t size) {
        int64_t used = 0, earlier = INT64_MAX;
        int r;

        r = drop_oldest(a->db, before, PRUNE_ROWS + 2 * TAKE(a->written, 0));
        while (r == SQLITE_OK) {
                r = database_run(a->db, &used,
                                 "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                                 "");
                if (r != SQLITE_OK || used <= (int64_t) size - LOG_SIZE_MAX || used >= TAKE(earlier, used))
                        break;
                r = drop_oldest(a->db, INT64_MAX, (int64_t) 4 * PRUNE_ROWS);
        }
        return r;
}

/* It ends by closing the store. That syncs it, and the next write reads it from the disk again. */
int archive_prune(Archive *a, int64_t before, uint64_t size, Error *error) {
        int r;

        r = archive_reach(a, error);
        if (r >= 0 && prune(a, before, size) != SQLITE_OK)
                r = database_error(a->db, error);
        if (r < 0)
                return archive_fail(a, r, error);

        archive_close(a);
        return 0;
}
