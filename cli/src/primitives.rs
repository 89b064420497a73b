//! `milkwood primitives`.

use milkwood::primitives::{Descriptor, Table, Unavailable};
use serde_json::{Value, json};
use std::{
    io::{self, Write},
    process::ExitCode,
};

#[derive(clap::Args)]
pub struct Query {
    /// The primitive to describe
    name: Option<String>,
    /// Print a list of objects
    #[arg(long)]
    json: bool,
}

impl Query {
    pub fn answer(&self) -> ExitCode {
        let print = |text| {
            let written = writeln!(io::stdout(), "{text}");
            written.map_err(|error| format!("cannot write standard output: {error}"))
        };
        match self.text().and_then(print) {
            Ok(()) => ExitCode::SUCCESS,
            Err(message) => {
                eprintln!("error: {message}");
                ExitCode::FAILURE
            }
        }
    }

    fn text(&self) -> Result<String, String> {
        let table = Table::standard();
        let chosen: Vec<&Descriptor> = match &self.name {
            Some(name) => vec![find(&table, name)?],
            None => table.iter().map(|(_, descriptor)| descriptor).collect(),
        };
        let chosen = chosen.into_iter();
        Ok(if self.json {
            format!("{:#}", Value::from_iter(chosen.map(as_json)))
        } else {
            let show = if self.name.is_some() { description } else { heading };
            chosen.map(show).collect::<Vec<_>>().join("\n")
        })
    }
}

/// Open Dylan's names, which start with `primitive-`, are found too.
fn find<'t>(table: &'t Table, name: &str) -> Result<&'t Descriptor, String> {
    let name = name.strip_prefix("primitive-").unwrap_or(name);
    table.find(name).map(|id| &table[id]).ok_or_else(|| match Unavailable::named(name) {
        Some(reason) => format!("there is no primitive `{name}`: {reason}"),
        None => format!("there is no primitive `{name}`; `milkwood primitives` lists them"),
    })
}

fn heading(descriptor: &Descriptor) -> String {
    format!("{}{}", descriptor.name, descriptor.signature())
}

fn description(descriptor: &Descriptor) -> String {
    let Descriptor { summary, family, attributes, .. } = descriptor;
    let attributes = Vec::from_iter(attributes.names()).join(", ");
    let attributes = if attributes.is_empty() { "none" } else { &attributes };
    format!("{}\n  {summary}\n  family: {family}\n  attributes: {attributes}", heading(descriptor))
}

fn as_json(descriptor: &Descriptor) -> Value {
    let parameters = descriptor.parameters.iter();
    json!({
        "name": descriptor.name,
        "family": descriptor.family,
        "summary": descriptor.summary,
        "parameters": Value::from_iter(parameters.map(|(name, kind)| json!({ "name": name, "type": kind.name() }))),
        "results": Value::from_iter(descriptor.results.iter().map(|kind| kind.name())),
        "attributes": Value::from_iter(descriptor.attributes.names()),
    })
}
