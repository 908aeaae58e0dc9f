/* Runs the harness's commands in a guest, over a virtio-serial port.
 *
 * A message is a line, "VERB ID PAYLOAD", with the payload in hexadecimal. Lines let both ends find
 * their place again after a restore or a power cut has torn a message.
 *
 *   hello ID          answered by "out" with the boot id, and "exit"
 *   clock ID SECONDS  sets the time of day
 *   park ID           ignores everything until the next hello; answered by "exit"
 *   input ID DATA     adds to the standard input of the next command
 *   run ID USER\0CMD  answered by any number of "out" and "err", then "exit" with the status
 *   kill ID SIGNAL    signals the command's process group
 */

#ifndef _GNU_SOURCE
#        define _GNU_SOURCE
#endif

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PORT_PATH "/dev/virtio-ports/lab.agent"
#define JOBS_MAX 256
#define CHUNK_SIZE 8192
#define LINE_SIZE (512 * 1024)
#define RETRY_USEC 50000
#define STATUS_NOT_RUN 126
#define STATUS_SIGNALLED 128

enum {
        JOB_OUT,
        JOB_ERR,
        JOB_PROCESS,
        JOB_FDS
};

typedef struct Job {
        unsigned long id;
        pid_t pid;
        int fds[JOB_FDS];
} Job;

static Job jobs[JOBS_MAX];
static size_t n_jobs;
static int port = -1;
static int next_input = -1;

/* Starting parked keeps what was meant for the previous boot from running in this one. */
static bool parked = true;

static void close_fd(int *fd) {
        if (*fd >= 0)
                close(*fd);
        *fd = -1;
}

static void write_all(int fd, const char *data, size_t size) {
        while (size > 0) {
                ssize_t n = write(fd, data, size);

                if (n < 0)
                        err(EXIT_FAILURE, "Cannot write");
                data += n;
                size -= (size_t) n;
        }
}

static void reply(const char *verb, unsigned long id, const char *data, size_t size) {
        static const char digits[] = "0123456789abcdef";
        char line[2 * CHUNK_SIZE + 64];
        size_t n = (size_t) snprintf(line, sizeof(line), "\n%s %lu ", verb, id);

        for (size_t i = 0; i < size; i++) {
                line[n++] = digits[(unsigned char) data[i] >> 4];
                line[n++] = digits[data[i] & 0xf];
        }
        line[n++] = '\n';
        write_all(port, line, n);
}

static void reply_exit(unsigned long id, int status) {
        char byte = (char) status;

        reply("exit", id, &byte, 1);
}

static int unhex_digit(char c) {
        return c <= '9' ? c - '0' : c - 'a' + 10;
}

static size_t unhex_in_place(char *text) {
        size_t n = 0;

        for (const char *p = text; p[0] && p[1]; p += 2)
                text[n++] = (char) (unhex_digit(p[0]) << 4 | unhex_digit(p[1]));
        text[n] = '\0';
        return n;
}

static int input_fd(void) {
        if (next_input < 0)
                next_input = memfd_create("stdin", MFD_CLOEXEC);
        if (next_input < 0)
                err(EXIT_FAILURE, "Cannot make room for standard input");
        return next_input;
}

static void become(const char *user) {
        const struct passwd *pw = getpwnam(user);

        if (!pw)
                errx(STATUS_NOT_RUN, "There is no user %s", user);
        if (initgroups(user, pw->pw_gid) < 0 || setgid(pw->pw_gid) < 0 || setuid(pw->pw_uid) < 0)
                err(STATUS_NOT_RUN, "Cannot become %s", user);
        setenv("HOME", pw->pw_dir, 1);
        setenv("USER", user, 1);
}

/* Returns the read end, which does not block, and stores the write end. */
static int output_pipe(int *write_end) {
        int fds[2];

        if (pipe2(fds, O_CLOEXEC) < 0 || fcntl(fds[0], F_SETFL, O_NONBLOCK) < 0)
                err(EXIT_FAILURE, "Cannot make a pipe");
        *write_end = fds[1];
        return fds[0];
}

static void job_start(unsigned long id, const char *user, const char *command) {
        int in = input_fd(), out, error;
        Job *job;

        if (n_jobs == JOBS_MAX) {
                static const char message[] = "Too many commands are running\n";

                close_fd(&next_input);
                reply("err", id, message, strlen(message));
                reply_exit(id, STATUS_NOT_RUN);
                return;
        }

        job = &jobs[n_jobs++];
        job->id = id;
        job->fds[JOB_OUT] = output_pipe(&out);
        job->fds[JOB_ERR] = output_pipe(&error);
        job->pid = fork();
        if (job->pid < 0)
                err(EXIT_FAILURE, "Cannot fork");
        if (job->pid == 0) {
                setsid();
                lseek(in, 0, SEEK_SET);
                dup2(in, STDIN_FILENO);
                dup2(out, STDOUT_FILENO);
                dup2(error, STDERR_FILENO);
                if (*user)
                        become(user);
                execl("/bin/sh", "sh", "-c", command, NULL);
                err(STATUS_NOT_RUN, "Cannot run the shell");
        }

        job->fds[JOB_PROCESS] = pidfd_open(job->pid, 0);
        if (job->fds[JOB_PROCESS] < 0)
                err(EXIT_FAILURE, "Cannot watch a command");
        close_fd(&next_input);
        close(out);
        close(error);
}

static void job_kill(unsigned long id, int signal_number) {
        for (size_t i = 0; i < n_jobs; i++) {
                if (jobs[i].id != id || jobs[i].fds[JOB_PROCESS] < 0)
                        continue;
                /* A child that has only just been forked has no group of its own yet. */
                if (kill(-jobs[i].pid, signal_number) < 0)
                        kill(jobs[i].pid, signal_number);
        }
}

static bool job_forward(Job *job, int stream) {
        char data[CHUNK_SIZE];
        ssize_t n;

        if (job->fds[stream] < 0)
                return false;
        n = read(job->fds[stream], data, sizeof(data));
        if (n > 0)
                reply(stream == JOB_OUT ? "out" : "err", job->id, data, (size_t) n);
        else if (n == 0 || errno != EAGAIN)
                close_fd(&job->fds[stream]);
        return n > 0;
}

/* A command is over when its shell exits, even if a process that it left behind holds the pipes. */
static void job_finish(Job *job) {
        int status = 0;

        waitpid(job->pid, &status, 0);
        close_fd(&job->fds[JOB_PROCESS]);
        for (int stream = JOB_OUT; stream <= JOB_ERR; stream++) {
                int left = fcntl(job->fds[stream], F_GETPIPE_SZ);

                while (left > 0 && job_forward(job, stream))
                        left -= CHUNK_SIZE;
        }
        reply_exit(job->id, WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status));
}

static void set_clock(const char *text) {
        double seconds = strtod(text, NULL);
        struct timespec now = { .tv_sec = (time_t) seconds };

        now.tv_nsec = (long) ((seconds - (double) now.tv_sec) * 1e9);
        if (clock_settime(CLOCK_REALTIME, &now) < 0)
                err(EXIT_FAILURE, "Cannot set the clock");
}

static void hello(unsigned long id) {
        char boot_id[64];
        int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
        ssize_t n = fd < 0 ? -1 : read(fd, boot_id, sizeof(boot_id));

        if (n < 0)
                err(EXIT_FAILURE, "Cannot read the boot id");
        close(fd);
        parked = false;
        reply("out", id, boot_id, (size_t) n);
        reply_exit(id, 0);
}

static void dispatch(char *line) {
        const char *verb = strsep(&line, " "), *id_text = strsep(&line, " ");
        unsigned long id;
        size_t size;

        if (!line || (parked && strcmp(verb, "hello") != 0))
                return;
        id = strtoul(id_text, NULL, 10);
        size = unhex_in_place(line);

        if (strcmp(verb, "hello") == 0)
                hello(id);
        else if (strcmp(verb, "clock") == 0)
                set_clock(line);
        else if (strcmp(verb, "input") == 0)
                write_all(input_fd(), line, size);
        else if (strcmp(verb, "run") == 0 && strlen(line) < size)
                job_start(id, line, line + strlen(line) + 1);
        else if (strcmp(verb, "kill") == 0)
                job_kill(id, line[0]);
        else if (strcmp(verb, "park") == 0) {
                parked = true;
                reply_exit(id, 0);
        }
}

static void port_read(void) {
        static char buffer[LINE_SIZE];
        static size_t used;
        ssize_t n = read(port, buffer + used, sizeof(buffer) - used);
        char *start = buffer, *end;

        /* With nobody on the host's side the port reads as ended, and cannot be waited on. */
        if (n <= 0) {
                used = 0;
                usleep(RETRY_USEC);
                return;
        }

        used += (size_t) n;
        while ((end = memchr(start, '\n', used))) {
                *end++ = '\0';
                used -= (size_t) (end - start);
                dispatch(start);
                start = end;
        }
        memmove(buffer, start, used);
}

static void serve_once(void) {
        struct pollfd fds[1 + JOBS_MAX * JOB_FDS] = { { .fd = port, .events = POLLIN } };
        size_t n = 1, kept = 0;

        for (size_t i = 0; i < n_jobs; i++)
                for (int k = 0; k < JOB_FDS; k++)
                        fds[n++] = (struct pollfd){ .fd = jobs[i].fds[k], .events = POLLIN };
        if (poll(fds, n, -1) < 0)
                err(EXIT_FAILURE, "Cannot poll");

        for (size_t i = 0; i < n_jobs; i++) {
                const struct pollfd *ready = &fds[1 + i * JOB_FDS];
                Job *job = &jobs[i];

                for (int stream = JOB_OUT; stream <= JOB_ERR; stream++)
                        if (ready[stream].revents)
                                job_forward(job, stream);
                if (ready[JOB_PROCESS].revents)
                        job_finish(job);
                if (job->fds[JOB_OUT] >= 0 || job->fds[JOB_ERR] >= 0 || job->fds[JOB_PROCESS] >= 0)
                        jobs[kept++] = *job;
        }
        n_jobs = kept;

        if (fds[0].revents)
                port_read();
}

int main(void) {
        /* Commands must not take themselves for parts of this service. */
        unsetenv("INVOCATION_ID");
        unsetenv("JOURNAL_STREAM");
        unsetenv("SYSTEMD_EXEC_PID");

        while ((port = open(PORT_PATH, O_RDWR | O_CLOEXEC)) < 0)
                usleep(RETRY_USEC);
        for (;;)
                serve_once();
}
