//! `run` comments, and the heads of the functions that they call.

use milkwood::Type;

pub(super) struct Call<'t> {
    pub line: usize,
    pub callee: &'t str,
    pub arguments: Vec<&'t str>,
    pub ending: Ending<'t>,
}

pub(super) enum Ending<'t> {
    Returns,
    ReturnsExactly(Vec<&'t str>),
    /// A cause, then perhaps its value and its detail.
    Signals(&'t str, Vec<&'t str>),
}

/// A function that has only required parameters and captures nothing.
pub(super) struct Head {
    pub parameters: Vec<Type>,
    /// Absent if they are all objects.
    pub raw_results: Option<Vec<Type>>,
}

impl<'t> Call<'t> {
    pub fn read(line: usize, text: &'t str) -> Result<Self, String> {
        let (callee, arguments, after) =
            split_call(text).ok_or("expected a call such as `@f(1, 2)`")?;
        let ending = if after.is_empty() {
            Ending::Returns
        } else if let Some(results) = after.strip_prefix("=>") {
            Ending::ReturnsExactly(split_list(results))
        } else if let Some([cause, more @ ..]) =
            after.strip_prefix("signals ").map(split_list).as_deref()
            && milkwood::Cause::named(cause).is_some()
            && more.len() <= 2
        {
            Ending::Signals(cause, more.to_vec())
        } else {
            return Err(format!("expected `=>`, or `signals` and a cause, not `{after}`"));
        };
        Ok(Self { line, callee, arguments, ending })
    }
}

impl Head {
    pub fn find(text: &str, callee: &str) -> Option<Self> {
        let start = text.find(&format!("func {callee}("))? + "func ".len();
        let (_, parameters, after) = split_call(&text[start..])?;
        let results = after.split(['{', '\n']).next()?.split(" at \"").next()?;
        let results = results.strip_prefix("->").map(split_list).unwrap_or_default();
        let results: Vec<_> = results.into_iter().map(type_named).collect();
        let required = |parameter: &str| {
            let ty = parameter.strip_prefix('%')?.split_once(':');
            Some(ty.map_or(Type::Object, |(_, ty)| type_named(ty)))
        };
        Some(Self {
            parameters: parameters.into_iter().map(required).collect::<Option<_>>()?,
            raw_results: results.iter().any(|&ty| ty != Type::Object).then_some(results),
        })
    }
}

fn type_named(name: &str) -> Type {
    match name.trim() {
        "word" | "i8" | "u8" | "i16" | "u16" | "i32" | "u32" => Type::Word,
        "pointer" => Type::Pointer,
        "f32" => Type::F32,
        "f64" => Type::F64,
        _ => Type::Object,
    }
}

/// What stands before, in and after the first parentheses.
fn split_call(text: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (open, _) = outer_characters(text).find(|&(_, c)| c == '(')?;
    let (close, _) = outer_characters(text).find(|&(_, c)| c == ')')?;
    Some((&text[..open], split_list(text.get(open + 1..close)?), text[close + 1..].trim()))
}

fn split_list(text: &str) -> Vec<&str> {
    let commas = outer_characters(text).filter(|&(_, c)| c == ',').map(|(index, _)| index);
    let mut start = 0;
    let item = |end| text[std::mem::replace(&mut start, end + 1)..end].trim();
    commas.chain((!text.trim().is_empty()).then_some(text.len())).map(item).collect()
}

/// The characters that no quotes or brackets enclose, with their offsets.
fn outer_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.char_indices().filter(move |&(_, c)| {
        let depth_before = depth;
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(opening), _) => quote = (c != opening).then_some(opening),
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            _ => {}
        }
        quote.is_none() && depth.min(depth_before) == 0
    })
}
