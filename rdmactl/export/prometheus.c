/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "rdmactl/cli/quote.h"
#include "rdmactl/export/prometheus.h"

typedef struct Label {
        const char *name, *value; /* it is left out if either is NULL */
} Label;

typedef struct Gauge {
        Arena *arena;
        const char *name;
} Gauge;

static Gauge gauge_begin(Arena *arena, const char *name, const char *help) {
        printf("# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
        return (Gauge){ arena, name };
}

static void print_sample(const Gauge *gauge, size_t value, const Label *labels, size_t n_labels) {
        bool any = false;

        fputs(gauge->name, stdout);
        FOREACH(label, labels, n_labels)
                if (label->name && label->value) {
                        printf("%c%s=%s", any ? ',' : '{', label->name,
                               quote_for_prometheus(gauge->arena, label->value));
                        any = true;
                }
        printf("%s %zu\n", any ? "}" : "", value);
}

#define SAMPLE(gauge, value, ...) \
        print_sample((gauge), (value), (Label[]){ __VA_ARGS__ }, ELEMENTSOF(((Label[]){ __VA_ARGS__ })))

static void print_single(Arena *arena, const char *name, const char *help, size_t value) {
        Gauge gauge = gauge_begin(arena, name, help);

        print_sample(&gauge, value, &(Label){}, 0);
}

static void print_states(const Gauge *gauge, State state, Label first, Label second) {
        for (size_t i = 0; i < state_words.n; i++)
                SAMPLE(gauge, i == state, first, second, { "state", state_words.words[i] });
}

static void print_node(const View *view, const Diagnosis *diagnosis, const Args *args) {
        _cleanup_json_ json_t *digest = json_digest(view->spec->roster.digest);
        const Spec *spec = view->spec;
        Arena *arena = args->arena;

        /* Doctor ignores an invalid file, which would make the node look ready. */
        State state = !spec->configured && diagnosis_find(diagnosis, "config.invalid")
                              ? STATE_FAILED
                              : view->report->verdict.state;

        Gauge gauge = gauge_begin(arena, "rdmad_info",
                                  "The node's row, and the digest of the cluster's table.");
        SAMPLE(&gauge, 1, { "node", spec->self ? roster_string(&spec->roster, spec->self->name) : NULL },
               { "cluster", spec->cluster }, { "digest", json_string_value(digest) },
               { "version", VERSION });

        print_single(arena, "rdmad_configured", "Whether a configuration has a row for this node.",
                     spec_is_active(spec));
        if (!args->from)
                print_single(arena, "rdmad_daemon_running", "Whether rdmad runs.", view->daemon_runs);
        if (view_uses_etcd(view))
                print_single(arena, "rdmad_etcd_synced", "Whether the peers' states are being kept current.",
                             view->daemon_state.etcd_synced);

        gauge = gauge_begin(arena, "rdmad_state", "1 for the state that the node is in.");
        print_states(&gauge, state, (Label){}, (Label){});
}

static void print_networks(const Table *table, Arena *arena) {
        Gauge gauge = gauge_begin(arena, "rdmad_network_state", "1 for the state that the network is in.");

        FOREACH(status, table->statuses, table->n_statuses)
                print_states(&gauge, status->verdict.state, (Label){ "network", status->at.network->name },
                             (Label){});

        gauge = gauge_begin(arena, "rdmad_network_info", "The port that carries the network.");
        FOREACH(status, table->statuses, table->n_statuses) {
                const Attachment *at = &status->at;

                SAMPLE(&gauge, 1, { "network", at->network->name },
                       { "required", at->network->required ? "true" : "false" }, { "netdev", at->netdev },
                       { "device", at->device ? at->device->name : NULL },
                       { "port", at->port ? arena_printf(arena, "%u", at->port->number) : NULL });
        }
}

static void print_settings(const Report *report, Arena *arena) {
        Gauge gauge = gauge_begin(arena, "rdmad_setting_state",
                                  "1 for the state of a setting that belongs to no network.");

        FOREACH(item, report->items, report->n_items)
                print_states(&gauge, item->verdict.state, (Label){ "kind", item->setting->kind->name },
                             (Label){ "target", item->setting->target });
}

static void print_drift(const Plan *plan, Arena *arena) {
        Gauge gauge = gauge_begin(arena, "rdmad_drift", "Whether a setting differs from the configuration.");

        FOREACH(setting, plan->settings, plan->n_settings)
                if (setting->reading.value)
                        SAMPLE(&gauge, !kind_equal(setting->kind, setting->reading.value, setting->value),
                               { "kind", setting->kind->name }, { "target", setting->target });

        /* Settings that have left the configuration, and have not been put back yet. */
        FOREACH(step, plan->steps, plan->n_steps)
                if (!step->setting && !plan_find_setting(plan, step->kind, step->target))
                        SAMPLE(&gauge, 1, { "kind", step->kind->name }, { "target", step->target });
}

/* With `id` NULL, of every check. */
static size_t count_findings(const Diagnosis *diagnosis, const char *id, size_t severity) {
        return SUM(size_t, finding, diagnosis->findings, diagnosis->n_findings,
                   finding->severity == severity && (!id || streq(finding->id, id)));
}

static void print_findings(const Diagnosis *diagnosis, Arena *arena) {
        Gauge gauge = gauge_begin(arena, "rdmad_findings", "How many findings rdmactl doctor has.");

        for (size_t severity = 0; severity < severity_words.n; severity++)
                SAMPLE(&gauge, count_findings(diagnosis, NULL, severity),
                       { "severity", severity_words.words[severity] });

        gauge = gauge_begin(arena, "rdmad_check_findings", "How many findings a check has, if any.");
        FOREACH(id, diagnosis->ids.items, diagnosis->ids.n)
                for (size_t severity = 0; severity < severity_words.n; severity++)
                        if (count_findings(diagnosis, *id, severity) > 0)
                                SAMPLE(&gauge, count_findings(diagnosis, *id, severity), { "id", *id },
                                       { "severity", severity_words.words[severity] });

        gauge = gauge_begin(arena, "rdmad_check_skipped", "1 for a check that could not be made in full.");
        FOREACH(id, diagnosis->ids.items, diagnosis->ids.n)
                if (diagnosis_why_skipped(diagnosis, *id))
                        SAMPLE(&gauge, 1, { "id", *id });
}

void prometheus_print(const View *view, const Diagnosis *diagnosis, const Args *args) {
        print_node(view, diagnosis, args);
        print_networks(&view->report->table, args->arena);
        print_settings(view->report, args->arena);
        print_drift(view->plan, args->arena);
        print_findings(diagnosis, args->arena);
}
