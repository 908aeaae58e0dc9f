/* SPDX-License-Identifier: MIT */
#pragma once

/* The parts of a plan, and what a kind can do with them. */

#include "model/json.h"
#include "plan/ledger.h"

/* Which networks a setting is for, by their index in the Spec. */
typedef struct Owners {
        uint64_t bits[NETWORKS_MAX / 64];
} Owners;

bool owners_contain(const Owners *owners, size_t network);
bool owners_are_empty(const Owners *owners);

struct Setting {
        const Kind *kind;
        const char *target;
        const char *value;
        Owners owners;
        bool only_checked;
        bool incidental;      /* see want_kept() */
        bool is_precaution;   /* the network is ready without it, unless its step fails */
        const char *clash;    /* another value that is wanted for it too */
        const char *obstacle; /* see want_or_object() */
        Reading reading;
        const char *finding, *title; /* as in the Kind, unless a family gives its own */
};

typedef enum Hold {
        HOLD_NONE,
        HOLD_FOLLOWS, /* an earlier step makes it possible */
        HOLD_WAITING,
        HOLD_REFUSED,
} Hold;

/* Why a step needs --force. */
typedef enum Harm {
        HARM_JOB = 1 << 0,           /* queue pairs on the port, or a context on the device */
        HARM_DEFAULT_ROUTE = 1 << 1, /* in the main table */
        HARM_LISTENER = 1 << 2,
        HARM_FOREIGN_STATE = 1 << 3, /* what others have set up, default routes of other tables included */
        HARM_RESERVED_VF = 1 << 4,   /* it is bound to vfio, and no guest has it open */
} Harm;

/* The harms that a reboot ends. The others return after it, perhaps too late for the guard to see. */
#define HARMS_PASSING (HARM_JOB | HARM_LISTENER)
/* The harms that the first release guarded against. */
#define HARMS_OF_OLD (HARM_JOB | HARM_DEFAULT_ROUTE)

/* What a step does to a link, as far as that makes the kernel drop something. */
typedef enum Effect {
        EFFECT_NONE,
        EFFECT_ADDRESS, /* it removes the address in Step.from */
        EFFECT_NO_IPV6,
        EFFECT_MTU,   /* Step.to */
        EFFECT_DOWN,  /* even for a moment; the later effects include this */
        EFFECT_JOIN,  /* it makes it a member of a bond */
        EFFECT_EMPTY, /* the members of a bond leave it, and join again */
        EFFECT_DELETE,
} Effect;

struct Step {
        const Kind *kind;
        const char *target;
        const char *from; /* NULL if unknown */
        const char *to;
        const char *detail;     /* what else set() needs to know, from assess() */
        const Setting *setting; /* NULL if it puts back what was first found */
        int64_t instance;
        bool unread;
        /* An outside cause may keep undoing the step, so it is repeated slowly, and never counts as a
         * conflict. */
        bool recurs;
        const char *loads;   /* a module, unless that is loaded already */
        const char *if_lost; /* the likely cause, should the value not stick */

        Hold hold;
        const char *reason;

        /* Links and PCI functions whose traffic it would interrupt. */
        Strings disturbs;
        bool destroys_device; /* IP traffic goes on, but any open context is disturbed */
        Effect effect;
        Strings affects; /* the links that it has the effect on */
        /* The jobs and state that the step would disturb. If there are any, it needs --force. */
        Strings users;
        unsigned harms; /* Harm */
};

/* A reason to refuse an apply, which does not hold against a file that is in force already. */
typedef struct Objection {
        const char *reason;
        bool yields_to_force;
} Objection;

struct Plan {
        Arena *arena; /* owns the Plan; it also points into the Spec and the Host */
        const Spec *spec;
        const Ledger *ledger;

        Attachment *attachments; /* of the joined networks */
        size_t n_attachments;
        Setting *settings;
        size_t n_settings;
        Step *steps; /* in the order to run them */
        size_t n_steps;
        Map positions; /* of the settings and the steps, by kind and target */
        Objection *objections;
        size_t n_objections;
        Strings warnings; /* the objections too */
};

/* The pointer is good until the next setting is added. */
Setting *plan_add_setting(Plan *plan, Setting setting);
void plan_add_step(Plan *plan, Step step);
const Setting *plan_find_setting(const Plan *plan, const Kind *kind, const char *target);
Setting *plan_find_any_setting(const Plan *plan, const Kind *kind, const char *target, bool only_checked);
const Step *plan_find_step(const Plan *plan, const Kind *kind, const char *target);

/* The value that a setting will have once the plan has run, or NULL if the plan has no say in it. */
const char *plan_final_value(const Plan *plan, const Kind *kind, const char *target);

/* For Kind.want. */
#define plan_warn(plan, ...) strings_addf((plan)->arena, &(plan)->warnings, __VA_ARGS__)
void plan_object(Plan *plan, bool yields_to_force, const char *format, ...) _printf_(3, 4);

/* For Kind.assess. */
void step_hold(Step *step, Hold hold, const char *reason);
void step_wait(Step *step, const Plan *plan, const char *format, ...) _printf_(3, 4);
void step_refuse(Step *step, const Plan *plan, const char *format, ...) _printf_(3, 4);
/* Lets the step follow the plan's step for that setting, and says whether there is one to follow. */
bool step_follow(Step *step, const Plan *plan, const Kind *kind, const char *target);
void step_disturb(Step *step, const Plan *plan, const char *link_or_pci);
/* For a step that removes the virtual functions of this one. */
void step_disturb_vfs(Step *step, const Plan *plan, const Host *host, const char *pci);
/* These two disturb the link too. */
void step_affect(Step *step, const Plan *plan, Effect effect, const char *link);
void step_affect_target(Step *step, const Plan *plan, Effect effect);
void step_disturb_target_if_set(Step *step, const Plan *plan, const Host *host); /* not when it only adds */

json_t *step_to_json(const Step *step);
