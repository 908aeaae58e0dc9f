/* SPDX-License-Identifier: MIT */

#include "config/csv.h"
#include "config/encoding.h"

/* How far down the header may be. Spreadsheets often have a title and a date above it. */
#define HEADER_LINE_MAX 32U
#define COLUMNS_MAX 1024U

#define DELIMITERS ",;\t|"

typedef enum ColumnKind {
        COLUMN_NAME,
        COLUMN_ROLES,
        COLUMN_HOST,
        COLUMN_ID,
        COLUMN_RETIRED,
        COLUMN_NETWORK,
        COLUMN_UNNAMED, /* spreadsheets leave empty columns around a table */
} ColumnKind;

static const char *const fixed_titles[] = { "name", "roles", "host", "id", "retired" };

typedef struct Column {
        ColumnKind kind;
        const char *key;
} Column;

typedef struct Record {
        Location at;
        const char *cells[COLUMNS_MAX];
        size_t n;
} Record;

typedef struct Csv {
        Reader *reader;
        char *p;
        Location at;
        char delimiter;
        Column columns[COLUMNS_MAX];
        size_t n_columns;
        Record record;
} Csv;

static void csv_skip_blanks(Csv *csv) {
        while ((*csv->p == ' ' || *csv->p == '\t') && *csv->p != csv->delimiter)
                csv->p++;
}

/* Unquotes in place, and returns the end of the cell's text. */
static char *csv_take_quoted(Csv *csv, char *out) {
        Location start = csv->at;

        for (csv->p++; csv->p[0] != '"' || csv->p[1] == '"'; csv->p++) {
                if (*csv->p == '\0') {
                        reader_fail_at(csv->reader, start, "this quote is never closed");
                        return NULL;
                }

                csv->at.line += *csv->p == '\n';
                csv->p += *csv->p == '"';
                *out++ = *csv->p;
        }

        csv->p++;
        csv_skip_blanks(csv);
        if (*csv->p == csv->delimiter || *csv->p == '\n')
                return out;

        reader_fail_at(csv->reader, csv->at, "text follows the closing quote of a cell");
        return NULL;
}

/* The commas in "node[1-3,7]" belong to the range, whether or not the cell is quoted. */
static char *csv_take_plain(Csv *csv) {
        for (bool in_range = false; *csv->p != '\n' && (*csv->p != csv->delimiter || in_range); csv->p++)
                if (*csv->p == '[' || *csv->p == ']')
                        in_range = *csv->p == '[' && csv->delimiter == ',';
        return csv->p;
}

/* Cuts the next line into cells, in place. */
static bool csv_take_record(Csv *csv) {
        Record *record = &csv->record;

        record->at = csv->at;
        record->n = 0;

        for (bool last = false; !last;) {
                csv_skip_blanks(csv);

                char *cell = csv->p, *end = *cell == '"' ? csv_take_quoted(csv, cell) : csv_take_plain(csv);
                if (!end)
                        return false;
                if (record->n == COLUMNS_MAX)
                        return reader_fail_at(csv->reader, csv->at,
                                              "this row has more cells than the limit of %u", COLUMNS_MAX);

                last = *csv->p++ == '\n';
                *end = '\0';
                record->cells[record->n++] = strstrip(cell);
        }

        csv->at.line++;
        return true;
}

static void csv_skip_line(Csv *csv) {
        csv->p = (char *) rawmemchr(csv->p, '\n') + 1;
        csv->at.line++;
}

/* The delimiter with which this line has a cell "name", or NUL. No title of a column contains one. */
static char header_delimiter(const char *line) {
        size_t length = strcspn(line, "\n");
        char delimiter = '\0';
        bool found = false;

        for (const char *p = line; p < line + length; p++) {
                const char *word = p + strspn(p, " \""), *end = p + strcspn(p, DELIMITERS "\n");

                found = found ||
                        (strncasecmp(word, "name", 4) == 0 && word + 4 + strspn(word + 4, " \"") == end);

                /* A tab may be there only to line up what another delimiter separates. */
                if (*end != '\n' && (delimiter == '\0' || delimiter == '\t'))
                        delimiter = *end;
                p = end;
        }
        return (char) (!found ? '\0' : delimiter ?: ',');
}

/* Excel's "sep=;" is skipped like a title: the header shows the delimiter just as well. */
static bool csv_find_header(Csv *csv) {
        for (; *csv->p && csv->at.line <= HEADER_LINE_MAX; csv_skip_line(csv)) {
                csv->delimiter = (char) (*csv->p == '#' ? '\0' : header_delimiter(csv->p));
                if (csv->delimiter != '\0')
                        return true;
        }

        return reader_fail_at(
                csv->reader, (Location){ csv->at.file, 1 },
                "found no header with a column \"name\" in the first %u lines; start the file with a line such as: name,roles,rail0",
                HEADER_LINE_MAX);
}

static bool csv_read_title(Csv *csv, const char *title, const Networks *networks, Column *ret) {
        const Words fixed = { fixed_titles, ELEMENTSOF(fixed_titles) };
        const Network *network = map_get(&networks->by_name, title);
        int kind = word_find(&fixed, title);
        Strings choices = {};

        if (network && kind >= 0)
                return reader_fail_at(
                        csv->reader, csv->record.at,
                        "the column \"%s\" could also mean the network of that name; rename the network",
                        title);

        *ret = network     ? (Column){ COLUMN_NETWORK, network->spec.name }
               : kind >= 0 ? (Column){ (ColumnKind) kind, fixed_titles[kind] }
                           : (Column){ COLUMN_UNNAMED, NULL };
        if (ret->key || isempty(title))
                return true;

        FOREACH(word, fixed.words, fixed.n)
                strings_add(csv->reader->arena, &choices, *word);
        FOREACH(other, networks->items, networks->n)
                strings_add(csv->reader->arena, &choices, other->spec.name);

        return reader_fail_unknown(csv->reader, csv->record.at, "column", (Nearest){ .typed = title },
                                   &(Words){ choices.items, choices.n });
}

static bool csv_read_header(Csv *csv, const Networks *networks) {
        if (!csv_find_header(csv) || !csv_take_record(csv))
                return false;

        FOREACH(title, csv->record.cells, csv->record.n) {
                Column column = {};

                if (!csv_read_title(csv, *title, networks, &column))
                        return false;

                FOREACH(other, csv->columns, csv->n_columns)
                        if (column.key && other->key == column.key)
                                return reader_fail_at(csv->reader, csv->record.at, "duplicate column \"%s\"",
                                                      *title);

                csv->columns[csv->n_columns++] = column;
        }
        return true;
}

static bool csv_add_roles(Csv *csv, Value *row, const char *cell) {
        Arena *arena = csv->reader->arena;
        Value *list = value_add(arena, row, "roles", VALUE_LIST, row->at);

        for (const char *separators = DELIMITERS " \n"; *(cell += strspn(cell, separators));) {
                size_t n = strcspn(cell, separators);

                if (!reader_count_value(csv->reader, row->at))
                        return false;

                value_add(arena, list, NULL, VALUE_STRING, row->at)->string = arena_strndup(arena, cell, n);
                cell += n;
        }
        return true;
}

static bool csv_add_id(Csv *csv, Value *row, const char *cell) {
        uint64_t id;

        if (parse_unsigned(cell, INT32_MAX, &id) < 0)
                return reader_fail(csv->reader, row, "\"id\" must be a number from 0 to %d, not \"%s\"",
                                   INT32_MAX, EXCERPT(cell));

        value_add(csv->reader->arena, row, "id", VALUE_INTEGER, row->at)->integer = (int32_t) id;
        return true;
}

static bool csv_add_retired(Csv *csv, Value *row, const char *cell) {
        int word = word_find(WORDS("false", "true", "no", "yes", "0", "1"), cell);

        if (word < 0)
                return reader_fail(csv->reader, row, "\"retired\" must be true or false, not \"%s\"",
                                   EXCERPT(cell));

        value_add(csv->reader->arena, row, "retired", VALUE_BOOLEAN, row->at)->boolean = word % 2 == 1;
        return true;
}

static bool csv_add_cell(Csv *csv, Value *row, Value *addresses, size_t index) {
        const Column *column = index < csv->n_columns ? &csv->columns[index]
                                                      : &(Column){ COLUMN_UNNAMED, NULL };
        const char *cell = csv->record.cells[index];

        if (!reader_count_value(csv->reader, row->at))
                return false;

        switch (column->kind) {
        case COLUMN_ROLES:
                return csv_add_roles(csv, row, cell);
        case COLUMN_ID:
                return csv_add_id(csv, row, cell);
        case COLUMN_RETIRED:
                return csv_add_retired(csv, row, cell);
        case COLUMN_UNNAMED:
                return reader_fail(
                        csv->reader, row,
                        "\"%s\" is in column %zu, which has no title; a cell that contains '%c' needs quotes",
                        EXCERPT(cell), index + 1, csv->delimiter);
        default:
                (void) value_add_string(csv->reader->arena, column->kind == COLUMN_NETWORK ? addresses : row,
                                        column->key, cell, row->at);
                return true;
        }
}

static bool csv_add_row(Csv *csv, Value *rows) {
        const Record *record = &csv->record;

        if (!FIND(cell, record->cells, record->n, !isempty(*cell)))
                return true;
        if (value_length(rows) >= NODES_MAX)
                return reader_fail_at(csv->reader, record->at,
                                      "the cluster has more nodes than the limit of %u", NODES_MAX);

        Value *row = value_add(csv->reader->arena, rows, NULL, VALUE_GROUP, record->at);
        Value *addresses = value_add(csv->reader->arena, row, "addresses", VALUE_GROUP, record->at);

        for (size_t i = 0; i < record->n; i++)
                if (!isempty(record->cells[i]) && !csv_add_cell(csv, row, addresses, i))
                        return false;

        return value_member(row, "name") || reader_fail(csv->reader, row, "this row has no name");
}

bool csv_read_rows(Reader *reader, const Source *source, const Networks *networks, Value *rows) {
        _cleanup_free_ char *text = source_decode(reader, source);
        _cleanup_free_ Csv *csv = xcalloc(1, sizeof(Csv));

        csv->reader = reader;
        csv->p = text;
        csv->at = (Location){ source->path, 1 };
        if (!text || !csv_read_header(csv, networks))
                return false;

        while (*csv->p)
                if (*csv->p == '#')
                        csv_skip_line(csv);
                else if (!csv_take_record(csv) || !csv_add_row(csv, rows))
                        return false;
        return true;
}
