//! Runs the commands and examples of the README and of docs/, as docs/testing.md describes.

use libtest_mimic::{Arguments, Failed, Trial};
use milkwood::{Module, command::Source};
use milkwood_tests::{FileTest, Runner, built_program};
use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// What an `sh` block may start a line with: commands that set up, build or measure the project.
const NOT_RUN: [&str; 9] =
    ["make ", "cargo ", "rustup ", "apt-get ", "git ", "cd ", "mkdir ", "benches/", "scripts/"];

struct Block<'a> {
    line: usize,
    language: &'a str,
    /// The name under which later commands find it.
    file: Option<&'a str>,
    text: String,
}

fn main() -> ExitCode {
    let root = Path::new(ROOT);
    let pages = [root, &root.join("docs")].map(entries).concat();
    let trials = pages.iter().filter(|path| path.extension() == Some("md".as_ref())).map(|path| {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        Trial::test(name.clone(), move || check_page(&name))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn check_page(name: &str) -> Result<(), Failed> {
    let path = Path::new(ROOT).join(name);
    let (page, folder) = (fs::read_to_string(&path)?, tempfile::tempdir()?);
    for shared in ["examples", "benches"] {
        symlink(Path::new(ROOT).join(shared), folder.path().join(shared))?;
    }
    for block in blocks(&page) {
        check_block(name, &block, folder.path()).map_err(|failure| {
            format!("{name}:{}: {}", block.line, failure.message().unwrap_or_default())
        })?;
    }
    let prose = page.split("```").step_by(2);
    let links = prose.flat_map(|text| text.split("](").skip(1));
    let mut local =
        links.filter_map(|link| link.split(')').next()).filter(|it| !it.contains("://"));
    match local.find(|link| !leads_somewhere(link, &path)) {
        Some(link) => Err(format!("{name}: the link to {link} leads nowhere").into()),
        None => Ok(()),
    }
}

/// Whether the file of a link on `page` exists, and has the heading that the link names.
fn leads_somewhere(link: &str, page: &Path) -> bool {
    let Some((file, anchor)) = link.split_once('#') else {
        return page.with_file_name(link).exists();
    };
    let path = if file.is_empty() { page.into() } else { page.with_file_name(file) };
    let text = fs::read_to_string(path).unwrap_or_default();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let as_anchor = |heading: &str| {
        let words = heading.to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    headings.map(|(_, heading)| as_anchor(heading)).any(|other| other == anchor)
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut lines, mut blocks) = ((1..).zip(page.lines()), Vec::new());
    while let Some((line, text)) = lines.next() {
        let Some(label) = text.trim_start().strip_prefix("```") else { continue };
        let (language, file) =
            label.split_once(" file=").map_or((label, None), |(a, b)| (a, Some(b)));
        let inside = lines.by_ref().take_while(|(_, text)| text.trim() != "```");
        let text = inside.map(|(_, text)| format!("{text}\n")).collect();
        blocks.push(Block { line, language, file, text });
    }
    blocks
}

fn check_block(page: &str, block: &Block, folder: &Path) -> Result<(), Failed> {
    let Block { text, .. } = block;
    if let Some(file) = block.file {
        fs::write(folder.join(file), text)?;
    }
    match block.language {
        "console" => run_commands(text, folder),
        "mw" if text.contains("; run:") => Ok(FileTest::new(page, text).run(&[Runner::Jit])?),
        "mw" => Ok(Module::parse(page, text)?.verify()?),
        "dylan" => {
            Ok(mwdylan::compile(&[Source { name: page.into(), text: text.clone() }])?.verify()?)
        }
        "rust" if include_str!("../src/lib.rs").contains(&format!("../../{page}\"")) => Ok(()),
        "rust" => Err("tests/src/lib.rs must name this page, for its documentation tests".into()),
        "rust,ignore" | "scheme" => check_quotation(text),
        "sh" => match text.lines().find(|line| !is_not_run(line)) {
            Some(line) => Err(format!("`{line}` belongs in a `console` block").into()),
            None => Ok(()),
        },
        "text" | "c" | "toml" => Ok(()),
        other => Err(format!("no rule covers a block in `{other}`").into()),
    }
}

fn is_not_run(line: &str) -> bool {
    let mut words =
        line.split_whitespace().skip_while(|word| word.contains('=') || *word == "sudo");
    words.next().is_none_or(|word| {
        word.starts_with('#') || NOT_RUN.iter().any(|start| format!("{word} ").starts_with(start))
    })
}

fn run_commands(text: &str, folder: &Path) -> Result<(), Failed> {
    let programs = ["milkwood", "mwdylan"].map(|name| built_program(name).with_file_name(""));
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&env::var("PATH")?)))?;
    for step in format!("\n{text}").split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1; {command}")).current_dir(folder).env("PATH", &path);
        let ended = shell.output()?;
        let output = String::from_utf8_lossy(&ended.stdout);
        let may_fail = expected.contains("error");
        if !(ended.status.success() || may_fail) || !fits(output.trim_end(), expected.trim_end()) {
            return Err(format!("`{command}` ended with {}:\n{output}", ended.status).into());
        }
    }
    Ok(())
}

/// Whether `text` is `pattern`, in which `...` stands for anything.
fn fits(text: &str, pattern: &str) -> bool {
    let Some((start, later)) = pattern.split_once("...") else { return text == pattern };
    let (Some(rest), later) = (text.strip_prefix(start.trim_end()), later.trim_start()) else {
        return false;
    };
    (0..=rest.len()).filter_map(|index| rest.get(index..)).any(|tail| fits(tail, later))
}

/// The pieces between `// ...` must stand in the examples or the hosts, but for their layout.
fn check_quotation(text: &str) -> Result<(), Failed> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let mut pending = ["examples", "hosts"].map(|name| Path::new(ROOT).join(name)).to_vec();
    let mut code = String::new();
    while let Some(path) = pending.pop() {
        match path.is_dir() {
            true => pending.extend(entries(&path)),
            false => code += &squeezed(&fs::read_to_string(path)?),
        }
    }
    match text.split("// ...").find(|piece| !code.contains(&squeezed(piece))) {
        Some(piece) => Err(format!("no example has this code:\n{piece}").into()),
        None => Ok(()),
    }
}
