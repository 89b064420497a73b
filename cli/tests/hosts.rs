//! Libraries inside a C program that unloads them, exits under them, or changes the locale.

mod support;

use support::Folder;

const PLUGIN: &str = "
var @kept
export func @work(%n: word) -> word {
  %vector = make-vector %n, #f
  write @kept, %vector
  %size = vector-size %vector
  return %size
}";

const PRELUDE: &str = r#"
#include <assert.h>
#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long call(void *library, const char *name, long n) {
    return ((long (*)(long))dlsym(library, name))(n);
}

static long pages(void) {
    long count = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%ld", &count) == 1);
    fclose(file);
    return count;
}
"#;

/// `own.so` from the static library, and `shared.so`.
fn with_plugins(module: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.write("plugin.mw", module);
    folder.run("build plugin.mw --emit lib -o libplugin.a").printed();
    folder.run("build plugin.mw --emit shared -o shared.so").printed();
    folder.clang("-shared -o own.so -Wl,--whole-archive libplugin.a -Wl,--no-whole-archive -lm");
    folder
}

fn build_host(folder: &Folder, source: &str, inputs: &str) {
    folder.write("host.c", format!("{PRELUDE}{source}"));
    folder.clang(&format!("host.c {inputs} -o host"));
}

/// More rounds than there are thread keys. Threads end before, during and after the unloading.
const RELOADS: &str = r#"
static void *library;
static pthread_barrier_t called;

static void *visit(void *unloads) {
    assert(call(library, "work", 100) == 100);
    if (unloads) dlclose(library);
    pthread_barrier_wait(&called);
    return NULL;
}

int main(int argc, char **argv) {
    long first_pages = 0, first_bytes = 0;
    pthread_barrier_init(&called, NULL, 2);
    for (long round = 0; round < 1500; round++) {
        pthread_t thread;
        assert((library = dlopen(argv[1], RTLD_NOW)));
        pthread_create(&thread, NULL, visit, round % 3 == 0 ? &thread : NULL);
        pthread_barrier_wait(&called);
        if (round % 3 == 1) dlclose(library);
        pthread_join(thread, NULL);
        if (round % 3 == 2) dlclose(library);
        assert(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
        if (round == 30) first_pages = pages(), first_bytes = mallinfo2().uordblks;
    }
    assert(pages() < first_pages + 1000);
    assert(mallinfo2().uordblks < first_bytes + 200000);
}"#;

#[test]
fn an_unloaded_library_leaves_nothing_behind() {
    let folder = with_plugins(PLUGIN);
    build_host(&folder, RELOADS, "");
    folder.script("./host ./own.so && ./host ./shared.so").printed();
    let outcome = folder.script("MILKWOOD_STATS=1 ./host ./own.so 2>&1 | grep -c allocated");
    assert_eq!(outcome.printed(), "1500\n");
}

#[test]
fn a_library_that_uses_the_runtime_of_another_keeps_one_heap() {
    let folder = with_plugins(PLUGIN);
    folder.write("first.mw", PLUGIN.replace("@work", "@first"));
    folder.run("build first.mw --emit shared -o first.so").printed();
    let host = r#"
        long first(long);
        int main(void) {
            long before = 0;
            for (int round = 0; round < 50; round++) {
                void *library = dlopen("./shared.so", RTLD_NOW);
                assert(first(1) + call(library, "work", 2) == 3);
                dlclose(library);
                if (round == 0) before = pages();
            }
            assert(pages() < before + 1000);
        }"#;
    build_host(&folder, host, "./first.so");
    folder.script("./host").printed();
}

#[test]
fn threads_that_have_ended_are_forgotten() {
    let folder = with_plugins(
        "export func @half(%n: word) -> word {\n%q = machine-word-divide-quotient 8, %n\nreturn %q\n}",
    );
    let host = r#"
        long half(long);
        static void *visit(void *unused) { return (void *)half(2); }
        int main(void) {
            long before = 0;
            for (int round = 0; round < 500; round++) {
                pthread_t thread;
                pthread_create(&thread, NULL, visit, NULL);
                pthread_join(thread, NULL);
                if (round == 10) before = pages();
            }
            assert(pages() < before + 1000);
        }"#;
    build_host(&folder, host, "libplugin.a");
    folder.script("./host").printed();
}

/// The library that `user.so` needs is finalised first, and the thread goes on well after that.
#[test]
fn a_process_may_exit_while_another_thread_runs_the_library() {
    let folder = with_plugins(PLUGIN);
    let user = r#"
        long work(long);
        static _Atomic long calls;
        static void *spin(void *unused) { for (;;) assert(work(1000) == 1000), calls++; }
        static void wait_for_calls(void) { for (long n = calls; calls < n + 2000;) usleep(100); }
        START void start(void) {
            pthread_t thread;
            if (calls == 0) pthread_create(&thread, NULL, spin, NULL);
            wait_for_calls();
        }
        void (*linger)(void) = wait_for_calls;"#;
    folder.write("user.c", format!("{PRELUDE}{user}"));
    let last = "void (*last)(void); __attribute__((destructor)) static void end(void) { last(); }";
    folder.write("last.c", last);
    folder.clang("-shared last.c -o last.so");
    let host = "extern void (*last)(void), (*linger)(void); void start(void);
        int main(void) { last = linger; start(); }";
    for start in ["", "'__attribute__((constructor))'"] {
        folder.clang(&format!("-shared -DSTART={start} user.c ./shared.so -o user.so"));
        build_host(&folder, host, "./user.so -Wl,--no-as-needed ./shared.so ./last.so");
        folder.script("./host").printed();
    }
}

#[test]
fn errors_print_floats_with_a_point_in_any_locale() {
    let folder = with_plugins("export func @fail() {\nsignal not-a-function, 1.5, #f\n}");
    let characters: String = (0..128).map(|n| format!("<U{n:04X}> \\x{n:02x}\n")).collect();
    folder.write("ascii", format!("<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n"));
    let numbers = "decimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1";
    folder.write("source", format!("LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n"));
    let host = r#"
        void fail(void);
        int main(void) { setlocale(LC_NUMERIC, "comma"); printf("%.1f", 2.5); fail(); }"#;
    build_host(&folder, host, "libplugin.a");
    // It complains of the categories that are missing.
    let script = "localedef -c -f ./ascii -i ./source ./comma 2>/dev/null; LOCPATH=. ./host";
    let outcome = folder.script(script);
    assert_eq!(outcome.stdout, "2,5");
    outcome.fails(70, "value: 1.5\n");
}
