//! Writes `docs/primitives.md` from the table, below the page's introduction.

use crate::table::catalogue;
use milkwood::primitives::{Descriptor, Table, Unavailable};
use std::{env, fmt::Write, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/primitives.md");
const MARKER: &str = "<!-- The rest is generated: \
    UPDATE_DOCS=1 cargo test -p milkwood-tests --test primitives reference -->\n";

fn row(primitive: &Descriptor) -> String {
    let attributes: Vec<_> = primitive.attributes.names().collect();
    let attributes =
        attributes.join(", ").replace("side-effect-free, stateless, dynamic-extent", "pure");
    let (name, signature, summary) = (&primitive.name, primitive.signature(), &primitive.summary);
    format!("| `{name}` | `{signature}` | {} | {attributes} |\n", summary.replace('|', "\\|"))
}

fn generated() -> String {
    let table = Table::standard();
    let all: Vec<_> = table.iter().map(|(_, primitive)| primitive).collect();
    let mut page = String::new();
    for family in all.chunk_by(|a, b| a.family == b.family) {
        writeln!(page, "\n## Family `{}`\n", family[0].family).unwrap();
        page += "| Name | Signature | Meaning | Attributes |\n| --- | --- | --- | --- |\n";
        page.extend(family.iter().copied().map(row));
    }

    let mut groups: Vec<(Unavailable, Vec<String>)> = Vec::new();
    for (name, reason) in
        catalogue().filter_map(|row| Some((row.name, Unavailable::named(row.name)?)))
    {
        match groups.iter_mut().find(|(other, _)| *other == reason) {
            Some((_, names)) => names.push(format!("`{name}`")),
            None => groups.push((reason, vec![format!("`{name}`")])),
        }
    }
    page += "\n## Primitives of Open Dylan that are not offered\n\n| Why not | Names |\n| --- | --- |\n";
    for (reason, names) in groups {
        writeln!(page, "| {reason} | {} |", names.join(", ")).unwrap();
    }
    page
}

#[test]
fn the_page_is_current() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, rest) = page.split_once(MARKER).expect("the page has lost its marker");
    let current = generated();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, [introduction, MARKER, &current].concat()).unwrap();
    } else {
        assert!(rest == current, "docs/primitives.md is out of date; its marker says what to run");
    }
}
