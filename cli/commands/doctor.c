#include "base/json.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/doctor_checks.h"

static const struct option_spec options[] = {
    {0, "json", NULL, option_flag, 0, "print JSON"},
    {0},
};

static const char *const verdict_names[] = {"ok", "limited", "blocked"};

static void print_json(const finding_vec *findings, FILE *out)
{
    struct json json = {out, .line_depth = 1};
    json_begin_array(&json, NULL);
    vec_for_each (finding, findings) {
        json_begin_object(&json, NULL);
        json_string(&json, "topic", finding->topic);
        json_string(&json, "status", verdict_names[finding->verdict]);
        json_string(&json, "text", finding->text);
        if (finding->remedy)
            json_string(&json, "remedy", finding->remedy);
        json_end_object(&json);
    }
    json_end_array(&json);
}

static struct error *print_text(const finding_vec *findings, struct screen screen)
{
    static const enum style styles[] = {STYLE_PLAIN, STYLE_YELLOW, STYLE_RED};
    screen.width = 0; /* a remedy is there to be copied whole */
    vec_for_each (finding, findings) {
        TRY(screen_styled_line(&screen, styles[finding->verdict], "%-8s %-18s %s",
                               verdict_names[finding->verdict], finding->topic, finding->text));
        if (finding->remedy)
            TRY(screen_line(&screen, "%27s fix: %s", "", finding->remedy));
    }
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    bool json = false;
    TRY(options_parse_only(&doctor_command, argc, argv, &json));
    CLEANUP(findings_deinit) finding_vec findings = {0};
    TRY(doctor_check_all(&findings));
    *status = findings.at[0].verdict == VERDICT_BLOCKED;
    struct destination destination;
    TRY(destination_open(&destination, NULL));
    if (json)
        print_json(&findings, destination.screen.out);
    return destination_close(&destination, json ? NULL : print_text(&findings, destination.screen));
}

const struct command doctor_command = {
    .name = "doctor",
    .rank = 100,
    .operands = "",
    .summary = "Show what this machine allows, what it blocks, and how to lift each block",
    .example = "prof doctor",
    .groups = {{"Options", options, 0}},
    .run = run,
};
