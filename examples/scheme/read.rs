//! From text to nested lists.

use milkwood::{ConstId, Constant, Error, Module, Place, Problem, command::Source, plain_text};

/// The translator recurses once for each level.
const MAX_DEPTH: usize = 100;

pub struct Form {
    pub kind: Kind,
    pub place: Place,
}

pub enum Kind {
    Literal(ConstId),
    Symbol(String),
    List(Vec<Form>),
}

impl Form {
    pub fn symbol(&self) -> Option<&str> {
        if let Kind::Symbol(name) = &self.kind { Some(name) } else { None }
    }

    pub fn list(&self) -> Option<&[Form]> {
        if let Kind::List(items) = &self.kind { Some(items) } else { None }
    }

    /// The symbol that a list starts with, and the other items.
    pub fn head(&self) -> Option<(&str, &[Form])> {
        let (first, rest) = self.list()?.split_first()?;
        Some((first.symbol()?, rest))
    }
}

pub fn file(module: &mut Module, name: &str, text: &str) -> Result<Vec<Form>, Error> {
    let mut rest = &*plain_text(text);
    let file = module.file(name, Some(rest));
    let (mut line, mut column) = (1, 1);
    // Each unfinished list or quotation: its first character, its place and the forms before it.
    let mut open: Vec<(char, Place, Vec<Form>)> = Vec::new();
    let mut forms = Vec::new();
    while let Some(first) = rest.chars().next() {
        let place = module.place(file, line, column);
        let refuse = |message| Err(module.diagnostic(Problem::Syntax, place, message).into());
        let length = match first {
            '"' => rest[1..].find('"').map_or(1, |end| end + 2),
            ';' => rest.find('\n').unwrap_or(rest.len()),
            _ => rest.find(is_delimiter).unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let token = &rest[..length];
        rest = &rest[length..];
        for c in token.chars() {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        let mut form = match first {
            _ if first == ';' || first.is_whitespace() => continue,
            _ if token.contains(Source::UNDECODABLE) => return refuse("this is not UTF-8"),
            '"' if length == 1 => return refuse("this string has no end"),
            '(' | '\'' if open.len() == MAX_DEPTH => return refuse("lists nest too deep"),
            '(' | '\'' => {
                open.push((first, place, std::mem::take(&mut forms)));
                continue;
            }
            ')' => {
                let Some(('(', place, before)) = open.pop() else {
                    return refuse("unexpected `)`");
                };
                Form { kind: Kind::List(std::mem::replace(&mut forms, before)), place }
            }
            _ => Form { kind: atom(module, token), place },
        };
        while let Some((_, place, before)) = open.pop_if(|(opener, ..)| *opener == '\'') {
            let quote = Form { kind: Kind::Symbol("quote".into()), place };
            (form, forms) = (Form { kind: Kind::List(vec![quote, form]), place }, before);
        }
        forms.push(form);
    }
    let Some((_, place, _)) = open.pop() else { return Ok(forms) };
    Err(module.diagnostic(Problem::Syntax, place, "this list has no end").into())
}

fn is_delimiter(c: char) -> bool {
    c.is_whitespace() || "()'\";".contains(c)
}

fn atom(module: &mut Module, token: &str) -> Kind {
    let has_digit = token.contains(|c: char| c.is_ascii_digit());
    Kind::Literal(match (token, token.parse(), token.parse::<f64>()) {
        ("#t", ..) => ConstId::TRUE,
        ("#f", ..) => ConstId::FALSE,
        (_, Ok(n), _) => module.constant(Constant::Integer(n)),
        (.., Ok(x)) if has_digit => module.constant(Constant::Double(x.to_bits())),
        _ if token.starts_with('"') => module.string(token.trim_matches('"')),
        _ => return Kind::Symbol(token.into()),
    })
}
