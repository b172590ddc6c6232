/* Finds the program in a command line. A log joins the arguments with spaces, so a word ends at the first of those. */
#include "query/catalog.h"

#include <string.h>

struct command_word {
    const char *text;
    size_t length; /* 0 at the end of the command. */
};

/* The lists are of words with a space on either side. A NULL list is empty. */
struct interpreter {
    const char *names;            /* Without a version. */
    const char *code_letters;     /* Short options that give the program's text, or say that it is on standard input. */
    const char *name_letters;     /* Short options whose value is the script or module. */
    const char *value_letters;    /* Other short options with a value, which is the next word unless it is attached. */
    const char *attached_letters; /* Those whose value can only be attached. */
    const char *code_options, *name_options, *value_options; /* The same three kinds, as whole words. */
};

static const struct interpreter interpreters[] = {
    {" python pypy ipython ", "c", "m", "WX", .value_options = " --check-hash-based-pycs "},
    {" sh bash dash ash ksh zsh ", "cs", .value_letters = "oO", .value_options = " --rcfile --init-file "},
    {" csh tcsh ", .code_letters = "cs"},
    {" perl ", "eE", .value_letters = "I", "MmFCDdix"},
    {" ruby ", "e", .value_letters = "IrCE", "FWix"},
    {" julia ", "eE", "m", "tpJLC", "Og", .code_options = " --eval --print ",
     .value_options = " --threads --procs --sysimage --load --machine-file "},
    {" Rscript ", .code_letters = "e"},
    {" R ", "e", "f", "dg", .code_options = " --args CMD ", " --file "},
    {" node nodejs ", "ep", .value_letters = "r", .code_options = " --eval --print ", .value_options = " --require "},
    {" lua luajit ", "e", .value_letters = "l"},
    {" php ", "r", "f", .value_letters = "cd"},
    {" octave octave-cli ", .value_letters = "p", .code_options = " --eval ", .value_options = " --path "},
    {" tclsh ", .value_options = " -encoding "},
    {" java ", .name_options = " -jar -m --module ", " -cp -classpath --class-path -p --module-path --add-opens "},
};

static struct command_word word_at(const char *text)
{
    text += strspn(text, " ");
    return (struct command_word){text, strcspn(text, " ")};
}

static struct command_word next_word(struct command_word word)
{
    return word_at(word.text + word.length);
}

static struct command_word file_name(struct command_word word)
{
    while (word.length > 1 && word.text[word.length - 1] == '/')
        word.length--;
    const char *slash = memrchr(word.text, '/', word.length), *name = slash ? slash + 1 : word.text;
    return (struct command_word){name, (size_t)(word.text + word.length - name)};
}

static bool is_listed(const char *list, const char *text, size_t length)
{
    for (struct command_word entry = word_at(list ?: ""); entry.length; entry = next_word(entry))
        if (entry.length == length && memcmp(entry.text, text, length) == 0)
            return true;
    return false;
}

static bool has_letter(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

static const struct interpreter *interpreter_of(struct command_word program)
{
    struct command_word name = file_name(program);
    while (name.length && strchr("0123456789.", name.text[name.length - 1]))
        name.length--;
    for (size_t i = 0; i < LK_COUNT_OF(interpreters); i++)
        if (is_listed(interpreters[i].names, name.text, name.length))
            return &interpreters[i];
    return NULL;
}

/* The value of an option that ends at `end`: the rest of its word, or else the next word. */
static struct command_word value_after(const char *end)
{
    return word_at(end + (*end == '='));
}

/* Returns a word of length 0 if the interpreter is given no script or module. */
static struct command_word find_script(const struct interpreter *interpreter, struct command_word word)
{
    const struct command_word none = {"", 0};
    for (word = next_word(word); word.length; word = next_word(word)) {
        size_t length = strcspn(word.text, " =");
        const char *end = word.text + word.length;
        if (is_listed(interpreter->code_options, word.text, length) || is_listed(" - ", word.text, word.length))
            return none;
        if (*word.text != '-' && *word.text != '+')
            return word;
        if (is_listed(interpreter->name_options, word.text, length))
            return value_after(word.text + length);
        if (is_listed(interpreter->value_options, word.text, length)) {
            word = value_after(word.text + length);
            continue;
        }
        for (const char *at = word.text + 1; word.text[1] != '-' && at < end; at++) {
            if (has_letter(interpreter->code_letters, *at))
                return none;
            if (has_letter(interpreter->name_letters, *at))
                return value_after(at + 1);
            if (has_letter(interpreter->value_letters, *at))
                word = value_after(at + 1);
            if (has_letter(interpreter->value_letters, *at) || has_letter(interpreter->attached_letters, *at))
                break;
        }
    }
    return none;
}

/* A script's first line often has `env` find its interpreter. */
static struct command_word skip_env(struct command_word word)
{
    if (!lk_runs_program(word.text, "env"))
        return word;
    struct command_word next = next_word(word);
    while (next.length && (*next.text == '-' || memchr(next.text, '=', next.length)))
        next = next_word(is_listed(" -u -C --unset --chdir ", next.text, next.length) ? next_word(next) : next);
    return next.length ? next : word;
}

bool lk_runs_program(const char *command, const char *program)
{
    size_t length;
    const char *name = lk_program_name(command, &length);
    return strncmp(program, name, length) == 0 && !program[length];
}

const char *lk_script_name(const char *command, size_t *length)
{
    struct command_word program = skip_env(word_at(command ?: ""));
    const struct interpreter *interpreter = interpreter_of(program);
    struct command_word script = interpreter ? file_name(find_script(interpreter, program)) : (struct command_word){0};
    if (!script.length)
        return lk_program_name(program.text, length);
    *length = script.length;
    return script.text;
}
