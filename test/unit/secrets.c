/* The masking of secrets in recorded command lines. */
#include "format/rows.h"
#include "job/command.h"
#include "support/unit.h"

#include <string.h>

/* In `text`, a vertical bar with a space on each side separates the arguments. */
static const char *recorded(const char *text)
{
    static struct lk_command command;
    static char copy[8192];
    char *words[32] = {memcpy(copy, text, strlen(text) + 1)};
    for (size_t count = 1; (words[count] = strstr(words[count - 1], " | ")); count++) {
        *words[count] = '\0';
        words[count] += strlen(" | ");
    }
    lk_command_from_words(&command, words);
    lk_command_join(&command);
    assert_int_equal(strlen(command.words), command.length);
    return command.words;
}

TEST(plain_secrets_are_masked)
{
    static const char *const cases[][2] = {
        {"app | --password=two words | in", "app --password=*** in"},
        {"app | --password | two words | in", "app --password *** in"},
        {"app | -password | -x9!z | --TOKEN | 1234", "app -password *** --TOKEN ***"},
        {"app | --api-key | a | --client_secret=b | --authToken=c",
         "app --api-key *** --client_secret=*** --authToken=***"},
        {"env | PGPASSWORD=a | HF_TOKEN=b | DB_PASS=1 | MYSQL_PWD=d | app",
         "env PGPASSWORD=*** HF_TOKEN=*** DB_PASS=*** MYSQL_PWD=*** app"},
        {"env | AWS_SECRET_ACCESS_KEY=/a/b | SECRET_KEY_BASE=c", "env AWS_SECRET_ACCESS_KEY=*** SECRET_KEY_BASE=***"},
        {"java | -Ddb.password=a | -jar | x.jar", "java -Ddb.password=*** -jar x.jar"},
        {"docker | --env=API_TOKEN=a | image", "docker --env=API_TOKEN=*** image"},
        {"sh | -c | TOKEN=a ./app --password b; wc out", "sh -c TOKEN=*** ./app --password ***; wc out"},
        {"bash | -lc | app --secret='a b' --token \"c \\\" d\" in", "bash -lc app --secret=*** --token *** in"},
        {"sh | -c | app \"--password=a b\" in", "sh -c app \"--password=***\" in"},
        {"sh | -c | ssh h 'app --token a' >out", "sh -c ssh h 'app --token ***' >out"},
        {"sh | -c | app --token \\\n  a in", "sh -c app --token \\\n  *** in"},
        {"git | clone | https://me:p@ss@host:8080/a@b", "git clone https://me:***@host:8080/a@b"},
        {"app | --db=postgres://me:a@h/d | redis://:b@h", "app --db=postgres://me:***@h/d redis://:***@h"},
        {"git | https://abcdefghij0123456789xyz@host/r", "git https://***@host/r"},
        {"wget | https://h/f?n=1&access_token=a&m=2", "wget https://h/f?n=1&access_token=***&m=2"},
        {"app | Server=h;Password=a;Db=d", "app Server=h;Password=***;Db=d"},
        {"curl | -H | Authorization: Bearer a | -H | X-Api-Key:b | u", "curl -H Authorization: *** -H X-Api-Key:*** u"},
        {"sh | -c | curl -H 'authorization: Basic a' u", "sh -c curl -H 'authorization: ***' u"},
        {"wget | --header=Authorization: Bearer a | u", "wget --header=Authorization: *** u"},
        {"curl | -HAuthorization: Bearer a | u", "curl -HAuthorization: *** u"},
        {"curl | -d | {\"user\": \"me\", \"password\": \"a\\\"b\"}",
         "curl -d {\"user\": \"me\", \"password\": \"***\"}"},
        {"sh | -c | curl -d \"{\\\"token\\\":\\\"a\\\"}\" u", "sh -c curl -d \"{\\\"token\\\":\\\"***\\\"}\" u"},
        {"python3 | -c | login(token='a', retries=3)", "python3 -c login(token=***, retries=3)"},
        {"/usr/bin/curl | -u | me:a | u", "/usr/bin/curl -u me:*** u"},
        {"mysql | -uroot | -pa!b | db", "mysql -uroot -p*** db"},
        {"sshpass | -p | a | ssh | -p | 22 | h", "sshpass -p *** ssh -p 22 h"},
        {"openssl | enc | -pass | pass:a", "openssl enc -pass ***"},
        {"openssl | rsa | -passin | pass:a", "openssl rsa -passin pass:***"},
    };
    for (size_t i = 0; i < LK_COUNT_OF(cases); i++)
        assert_string_equal(recorded(cases[i][0]), cases[i][1]);
}

TEST(ordinary_arguments_stay)
{
    static const char *const cases[] = {
        "train | --max-tokens | 512 | --num_tokens=7 | --tokenizer | gpt2 | --eos-token | </s> | --pad_token_id=0",
        "cat | token | secret | token.txt | /data/token=5/part | my-password | notes",
        "app | --password-file | /run/pw | --token-path=t | --secret-name | db | --password-stdin | in",
        "app | --no-password | in | --ask-password | in | --password | --verbose | --token",
        "sort | --key | 2 | --key=3 | --private-key | ~/.ssh/id | --keyword=x",
        "env | PWD=/home/me | OLDPWD=/ | TOKENIZERS_PARALLELISM=false | PASS=2",
        "ffmpeg | -pass | 1 | --high-pass | low | -Rpass=inline | --bypass=yes",
        "wget | https://host:8080/a:b@c | ssh://git@host/r | http://[::1]:80/ | https://h?mail=a:b@c",
        "scp | secret:/data | token:file | .",
        "docker | run | -u | 1000:1000 | -p | 80:80 | mysql | -p | db",
        "sh | -c | mkdir -p out; grep token: log",
    };
    for (size_t i = 0; i < LK_COUNT_OF(cases); i++) {
        char plain[256], *end = plain;
        for (const char *at = cases[i]; *at; at += strncmp(at, " | ", strlen(" | ")) ? 1 : strlen(" | "))
            *end++ = *at;
        *end = '\0';
        assert_string_equal(recorded(cases[i]), plain);
    }
}

TEST(no_part_of_a_secret_survives_the_cut_of_a_long_line)
{
    static const char *const endings[] = {" | --token=ZZZZZZ | a", " | --token | Z | --token | Z",
                                          " | ftp://me:ZZZZZZ@h"};
    char text[5000];
    for (size_t i = 0; i < LK_COUNT_OF(endings); i++) {
        for (size_t padding = 4050; padding < 4100; padding++) {
            stpcpy((char *)memset(text, 'x', padding) + padding, endings[i]);
            const char *line = recorded(text);
            assert_null(strchr(line, 'Z'));
            if (padding > 4090)
                assert_string_equal(line + strlen(line) - strlen("..."), "...");
        }
    }
}

TEST(any_text_is_masked_within_its_buffer)
{
    static const char *const pieces[] = {"token", "--", "-",   "=", ":",    "'",  "\"",
                                         "\\",    " ",  "://", "@", "curl", "-u", "x"};
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        char text[4400], *end = text + (round % 50 ? 0 : 4060);
        memset(text, '/', sizeof text);
        for (uint64_t count = random_below(&seed, 24); count; count--)
            end = stpcpy(end, random_below(&seed, 8) ? pieces[random_below(&seed, LK_COUNT_OF(pieces))] : " | ");
        *end = '\0';
        assert_true(strlen(recorded(text)) < 4096);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_secrets_are_masked),
        cmocka_unit_test(ordinary_arguments_stay),
        cmocka_unit_test(no_part_of_a_secret_survives_the_cut_of_a_long_line),
        cmocka_unit_test(any_text_is_masked_within_its_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
