/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <stdio.h>

#include "rdmactl/cli/output.h"
#include "rdmactl/explain/render.h"

#define WIDTH 100
#define MARGIN 2
#define CAUSE_MARGIN 13

static json_t *number_to_json(int64_t number) {
        return json_number_or_null(number != NO_NUMBER, number);
}

static json_t *firmware_to_json(const Symptom *symptom) {
        return JSON_OF(
                { "command", json_text(isempty(symptom->command.text) ? NULL : symptom->command.text) },
                { "status", number_to_json(symptom->code) },
                { "syndrome", number_to_json(symptom->syndrome) });
}

json_t *sighting_to_json(const Sighting *sighting) {
        return JSON_OF(
                { "id", json_text(sighting->symptom.fault->id) }, { "file", json_text(sighting->file) },
                { "line", json_integer((json_int_t) sighting->line) }, { "text", json_text(sighting->text) },
                { "count", json_integer((json_int_t) sighting->count) });
}

static json_t *judgement_to_json(const Judgement *judgement) {
        const Finding *finding = judgement->finding;

        return JSON_OF({ "id", json_text(finding ? finding->id : judgement->cause->id) },
                       { "verdict", json_word(&ruling_words, judgement->ruling) },
                       { "summary", json_text(judgement->summary) },
                       { "when", json_text(judgement->cause->when) },
                       { "evidence", json_text(judgement->evidence) }, { "fix", json_text(judgement->fix) },
                       { "command", json_text(finding ? finding->command : NULL) });
}

json_t *explanation_to_json(const Explanation *explanation) {
        const Symptom *symptom = &explanation->sighting->symptom;
        bool completion = symptom->family == FAMILY_COMPLETION, event = symptom->family == FAMILY_CM_EVENT;
        json_t *json = sighting_to_json(explanation->sighting);

        json_put(json, "meaning", json_text(explanation->meaning));
        json_put(json, "blame", json_word(&blame_words, explanation->blame));
        json_put(json, "errno",
                 json_text(symptom->family == FAMILY_CALL ? errno_name(symptom->code) : NULL));
        json_put(json, "status", json_number_or_null(completion, symptom->fault->number));
        json_put(json, "vendor_syndrome", number_to_json(completion ? symptom->syndrome : NO_NUMBER));
        json_put(json, "event", json_number_or_null(event, symptom->fault->number));
        json_put(json, "event_status", number_to_json(event ? symptom->code : NO_NUMBER));
        json_put(json, "cqe", symptom->has_cqe ? cqe_to_json(&symptom->cqe) : json_null());
        json_put(json, "firmware",
                 symptom->family == FAMILY_FIRMWARE ? firmware_to_json(symptom) : json_null());
        json_put(json, "causes",
                 JSON_LIST(each, explanation->judgements, explanation->n_judgements,
                           judgement_to_json(each)));
        return json;
}

/* Goes on from column `margin`, where the cursor is, and breaks lines between words. */
static void print_wrapped(int margin, const char *text) {
        size_t room = (size_t) (WIDTH - margin);

        while (strlen(text) > room) {
                const char *space = memrchr(text, ' ', room + 1) ?: strchr(text, ' ');

                if (!space)
                        break;
                print_line("%.*s", (int) (space - text), text);
                printf("%*s", margin, "");
                text = space + 1;
        }
        print_line("%s", text);
}

static void print_paragraph(int margin, const char *text) {
        printf("%*s", margin, "");
        print_wrapped(margin, text);
}

static const char *describe_place(const Sighting *sighting, Arena *arena) {
        const char *more = sighting->count > 1
                                   ? arena_printf(arena, " and %" PRIu64 " more", sighting->count - 1)
                                   : "";

        return arena_printf(arena, "%s%sline %" PRIu64 "%s", sighting->file ?: "",
                            sighting->file ? ", " : "", sighting->line, more);
}

static void add_number(Arena *arena, Strings *parts, const char *name, int64_t number) {
        if (number != NO_NUMBER)
                strings_addf(arena, parts, "%s 0x%02" PRIx64, name, (uint64_t) number);
}

static const char *describe_details(const Symptom *symptom, Arena *arena) {
        Strings parts = {};

        if (symptom->family == FAMILY_COMPLETION) {
                strings_addf(arena, &parts, "status %d", symptom->fault->number);
                if (symptom->has_cqe)
                        strings_add(arena, &parts, cqe_describe(&symptom->cqe, arena));
                else
                        add_number(arena, &parts, "vendor syndrome", symptom->syndrome);
        } else if (symptom->family == FAMILY_FIRMWARE) {
                if (!isempty(symptom->command.text))
                        strings_add(arena, &parts, symptom->command.text);
                add_number(arena, &parts, "status", symptom->code);
                add_number(arena, &parts, "syndrome", symptom->syndrome);
        } else if (symptom->family == FAMILY_CALL && symptom->code != NO_NUMBER)
                strings_add(arena, &parts, errno_name(symptom->code));

        return parts.n > 0 ? strings_join(arena, &parts, ", ") : NULL;
}

/* A finding's fix ends with its command, which gets a line to itself, to be pasted. */
static void fix_print(const Judgement *judgement, Arena *arena) {
        const char *label = judgement->ruling == RULING_CONFIRMED ? "fix" : "next";
        const char *command = judgement->finding ? judgement->finding->command : NULL;
        bool apart = command && endswith(judgement->fix, command);
        int n_words = (int) (strlen(judgement->fix) - (apart ? strlen(command) : 0));

        print_paragraph(CAUSE_MARGIN,
                        strstrip(arena_printf(arena, "%s: %.*s", label, n_words, judgement->fix)));
        if (apart)
                print_line("%*s%s", CAUSE_MARGIN + MARGIN, "", command);
}

static void judgement_print(const Judgement *judgement, Arena *arena) {
        const char *ruling = word_of(&ruling_words, judgement->ruling);
        const char *id = judgement->finding ? judgement->finding->id : judgement->cause->id;
        const char *when = judgement->ruling == RULING_POSSIBLE ? judgement->cause->when : NULL;
        static const Colour colours[] = {
                [RULING_CONFIRMED] = COLOUR_BAD,
                [RULING_POSSIBLE] = COLOUR_WARN,
                [RULING_RULED_OUT] = COLOUR_DIM,
        };

        printf("%*s", MARGIN, "");
        print_coloured(colours[judgement->ruling],
                       arena_printf(arena, "%-*s", CAUSE_MARGIN - MARGIN, ruling));
        if (judgement->ruling == RULING_RULED_OUT) {
                print_wrapped(CAUSE_MARGIN, arena_printf(arena, "%s  %s", id, judgement->evidence));
                return;
        }

        print_wrapped(CAUSE_MARGIN, arena_printf(arena, "%s  %s%s%s%s", id, when ? "if " : "", when ?: "",
                                                 when ? ": " : "", judgement->summary));
        if (judgement->evidence)
                print_paragraph(CAUSE_MARGIN, judgement->evidence);

        if (judgement->fix)
                fix_print(judgement, arena);
}

static void judgements_print(const Explanation *explanation, Arena *arena) {
        Strings dismissed = {};

        FOREACH(judgement, explanation->judgements, explanation->n_judgements)
                if (judgement->ruling == RULING_RULED_OUT && !judgement->evidence)
                        strings_add(arena, &dismissed, judgement->cause->id);
                else
                        judgement_print(judgement, arena);

        if (dismissed.n > 0) {
                printf("%*s", MARGIN, "");
                print_coloured(COLOUR_DIM, "ruled-out  ");
                print_wrapped(CAUSE_MARGIN, strings_join(arena, &dismissed, ", "));
        }
}

void explanation_print(const Explanation *explanation, const char *heading, Arena *arena) {
        const Sighting *sighting = explanation->sighting;
        const char *details = describe_details(&sighting->symptom, arena);

        print_coloured(COLOUR_BAD, heading);
        print_line(", %s: %s", describe_place(sighting, arena), sighting->text);
        print_paragraph(MARGIN, explanation->meaning);
        if (details)
                print_paragraph(MARGIN, arena_printf(arena, "Decoded: %s", details));
        if (explanation->blame == BLAME_APPLICATION)
                print_paragraph(
                        MARGIN,
                        "The fault is the application's. The host is not at fault, and no setting cures it.");

        putchar('\n');
        judgements_print(explanation, arena);
}

void echoes_print(const Sighting *echoes, size_t n, Arena *arena) {
        if (n > 0)
                puts("\nEchoes:");
        FOREACH(echo, echoes, n)
                print_line("%*s%s: %s", MARGIN, "", describe_place(echo, arena), echo->text);
}
