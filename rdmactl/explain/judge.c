/* SPDX-License-Identifier: MIT */

#include "rdmactl/explain/judge.h"
#include "rdmactl/doctor/checked-port.h"

DEFINE_WORDS(ruling_words, "confirmed", "possible", "ruled-out");
DEFINE_WORDS(blame_words, NULL, "host", "application");

typedef struct Court {
        Arena *arena;
        const Sighting *sighting;
        const Host *host;
        const Diagnosis *diagnosis;
} Court;

static bool is_of_application(const Judgement *judgement) {
        return startswith(judgement->cause->id, "application.");
}

static bool gid_is_routable(const Gid *gid) {
        return gid->version == ROCE_V2 && !address_is_link_local(&gid->gid);
}

/* What is wrong with the slot, or NULL. Link-local and v1 GIDs do work within one segment, so they are at
 * fault only where the port has better. */
static const char *slot_fault(const Port *port, int64_t index, const Gid *routable) {
        const Gid *gid = index <= UINT32_MAX ? port_gid_at(port, (uint32_t) index) : NULL;

        if (!gid)
                return "empty";
        if (!routable || gid_is_routable(gid))
                return NULL;
        return address_is_link_local(&gid->gid) ? "link-local" : "RoCE v1";
}

/* Counts the routable GIDs, and gives the one that frameworks choose: the first, with IPv4 before IPv6. */
static size_t find_routable(const Port *port, const Gid **ret) {
        const Gid *best = NULL;
        size_t n = 0;

        FOREACH(gid, port->gids, port->n_gids) {
                if (!gid_is_routable(gid))
                        continue;
                if (!best || (address_is_ipv4(&gid->gid) && !address_is_ipv4(&best->gid)))
                        best = gid;
                n++;
        }

        *ret = best;
        return n;
}

/* Says whether the slot is at fault on this port. */
static bool try_slot(const Court *court, const Device *device, const Port *port, Judgement *judgement) {
        long long index = court->sighting->clues.gid_index;
        const Gid *best;
        size_t n_routable = find_routable(port, &best);
        const char *fault = slot_fault(port, index, best);
        if (!fault) {
                const Gid *gid = port_gid_at(port, (uint32_t) index);
                bool only_choice = n_routable == 1 || port->layer == LAYER_INFINIBAND;

                judgement->ruling = only_choice ? RULING_RULED_OUT : RULING_POSSIBLE;
                judgement->evidence = arena_printf(court->arena, "GID index %lld of %s/%u holds %s", index,
                                                   device->name, port->number, ADDRESS_TEXT(&gid->gid));
                return false;
        }

        judgement->evidence = arena_printf(court->arena,
                                           "the log names GID index %lld, which on %s/%u is %s", index,
                                           device->name, port->number, fault);
        if (best)
                judgement->fix = arena_printf(court->arena, "use index %u, which holds %s as RoCE v2",
                                              best->index, ADDRESS_TEXT(&best->gid));
        return true;
}

/* Doctor cannot know the index on a command line that has ended, but the log may tell it. Where the log does
 * not name the device, each active port has to agree. */
static void try_gid_index(const Court *court, Judgement *judgement) {
        const Clues *clues = &court->sighting->clues;
        size_t n_ports = 0, n_faulty = 0, n_cleared = 0;
        Judgement last = *judgement;

        FOREACH_PORT(device, port, court->host) {
                if (port->state != PORT_ACTIVE ||
                    (!isempty(clues->device.text) && !streq(clues->device.text, device->name)))
                        continue;

                last = *judgement;
                n_ports++;
                n_faulty += try_slot(court, device, port, &last);
                n_cleared += last.ruling == RULING_RULED_OUT;
        }

        if (n_ports == 0)
                judgement->evidence = "the port that the program used is not active on this node";
        else if (n_faulty == n_ports) {
                *judgement = last;
                judgement->ruling = RULING_CONFIRMED;
        } else if (n_ports == 1 || n_cleared == n_ports)
                *judgement = last;
        else
                judgement->evidence = "it depends on the port, and the log does not say which";
}

static void adopt_finding(const Finding *finding, Judgement *judgement) {
        judgement->ruling = RULING_CONFIRMED;
        judgement->finding = finding;
        judgement->summary = finding->summary;
        judgement->evidence = finding->evidence;
        judgement->fix = finding->fix ?: judgement->fix;
}

/* These causes apply only to some workloads, so a clean result counts only with a profile. */
static bool needs_workload(const char *id) {
        return streq(id, "port.link-layer") || streq(id, "gid.index");
}

static void try_on_node(const Court *court, const Suspect *suspect, Judgement *judgement) {
        const char *id = suspect->id;

        if (streq(id, "gid.index") && court->sighting->clues.gid_index != NO_NUMBER)
                try_gid_index(court, judgement);
        else if (diagnosis_outcome(court->diagnosis, id) != CHECK_CLEAN) {
                const char *why = diagnosis_why_skipped(court->diagnosis, id);

                judgement->evidence = why ? arena_printf(court->arena, "not tested: %s", why) : NULL;
        } else if (suspect->two_sided)
                judgement->evidence = "nothing is wrong at this end";
        else if (!needs_workload(id) || court->sighting->symptom.profile) {
                judgement->ruling = RULING_RULED_OUT;
                judgement->evidence = suspect->cleared;
        }
}

/* The job may have run at another time or on another node, so its message outweighs a clean check. */
static void take_on_trust(const Court *court, const Suspect *suspect, Judgement *judgement) {
        bool clean = court->diagnosis && diagnosis_outcome(court->diagnosis, suspect->id) == CHECK_CLEAN;

        if (clean && !suspect->two_sided && !needs_workload(suspect->id)) {
                judgement->evidence =
                        "the message shows it, but this node does not now: it has been mended, or "
                        "the job ran on another node, in a container or with other limits";
                return;
        }

        judgement->ruling = RULING_CONFIRMED;
        judgement->evidence = "the message itself shows it";
}

static Judgement judge_cause(const Court *court, const Cause *cause) {
        const Suspect *suspect = suspect_find(cause->id);
        const Finding *finding = court->diagnosis ? diagnosis_find(court->diagnosis, cause->id) : NULL;
        Judgement judgement = { cause, RULING_POSSIBLE, suspect->summary, NULL, suspect->advice, NULL };

        if (finding)
                adopt_finding(finding, &judgement);
        else if (cause->certain)
                take_on_trust(court, suspect, &judgement);
        else if (court->diagnosis)
                try_on_node(court, suspect, &judgement);

        if (judgement.ruling == RULING_RULED_OUT)
                judgement.fix = NULL;
        return judgement;
}

static Blame find_blame(const Explanation *explanation) {
        bool application = false, host = false;

        FOREACH(judgement, explanation->judgements, explanation->n_judgements) {
                if (judgement->ruling == RULING_RULED_OUT)
                        continue;
                if (streq(judgement->cause->id, "application.earlier-error"))
                        return BLAME_UNKNOWN;
                if (!is_of_application(judgement) && judgement->ruling == RULING_CONFIRMED)
                        return BLAME_HOST;

                application = application || is_of_application(judgement);
                host = host || !is_of_application(judgement);
        }
        return application && !host ? BLAME_APPLICATION : BLAME_UNKNOWN;
}

Explanation judge(const Sighting *sighting, const Host *host, const Diagnosis *diagnosis, Arena *arena) {
        const Court court = { arena, sighting, host, diagnosis };
        const Fault *fault = sighting->symptom.fault;
        const Case *special = symptom_case(&sighting->symptom);
        Explanation e = {
                .sighting = sighting,
                .meaning = special ? arena_printf(arena, "%s %s", fault->meaning, special->meaning)
                                   : fault->meaning,
        };

        for (const Cause *cause = special && special->causes ? special->causes : fault->causes; cause->id;
             cause++) {
                if (cause->gpu && !sighting->clues.gpu)
                        continue;

                /* Among equal rulings, the catalogue's order stands. */
                Judgement *judgement = ARENA_APPEND(arena, e.judgements, e.n_judgements);
                *judgement = judge_cause(&court, cause);
                for (; judgement > e.judgements && judgement[-1].ruling > judgement->ruling; judgement--)
                        SWAP(judgement[-1], judgement[0]);
        }

        e.blame = find_blame(&e);
        return e;
}
