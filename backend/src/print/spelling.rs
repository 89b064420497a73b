//! How names, strings and types are written, for both reading and printing.

use crate::{Narrow, Representation, Type, diagnostic::UNDECODABLE, ir::Op};
use std::fmt::{self, Display, Formatter, Write};

/// How deeply constants may nest, in brackets or through the names of other constants.
pub(crate) const MAX_NESTING: usize = 100;

const TERMINATORS: [&str; 8] =
    ["jump", "if", "switch", "match", "return", "tail", "signal", "unreachable"];

/// The words that start an instruction. A primitive of such a name is written in quotes.
pub(crate) fn instruction_words() -> impl Iterator<Item = &'static str> {
    Op::words().map(|(word, _)| word).chain(TERMINATORS)
}

/// Something that is written as one of a few words.
pub(crate) trait Keyword: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, other)| *other == word).map(|&(value, _)| value)
    }

    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(other, _)| *other == self).expect("every value has a word").1
    }
}

impl Keyword for Type {
    const WORDS: &[(Self, &str)] = &[
        (Self::Object, "object"),
        (Self::Word, "word"),
        (Self::Pointer, "pointer"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::Values, "values"),
    ];
}

impl Keyword for Narrow {
    const WORDS: &[(Self, &str)] = &[
        (Self::I8, "i8"),
        (Self::U8, "u8"),
        (Self::I16, "i16"),
        (Self::U16, "u16"),
        (Self::I32, "i32"),
        (Self::U32, "u32"),
    ];
}

impl Keyword for Representation {
    const WORDS: &[(Self, &str)] = &[
        (Self::Object, "object"),
        (Self::Word, "word"),
        (Self::Pointer, "pointer"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::I8, "i8"),
        (Self::U8, "u8"),
        (Self::I16, "i16"),
        (Self::U16, "u16"),
        (Self::I32, "i32"),
        (Self::U32, "u32"),
    ];
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.word())
    }
}

/// Whether a name that is not in quotes may contain `c`.
pub(crate) fn is_name_character(c: char) -> bool {
    !c.is_whitespace()
        && !c.is_control()
        && c != UNDECODABLE
        && !"\"'(),:;=@%[]{}\\\u{feff}".contains(c)
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_name_character)
}

/// The name of a definition.
pub(crate) struct Global<'a>(pub &'a str);

impl Display for Global<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            name if !is_plain(name) => write!(f, "@{}", Quoted(name.as_bytes())),
            name if name.starts_with('<') && name.ends_with('>') => f.write_str(name),
            name => write!(f, "@{name}"),
        }
    }
}

/// The name of a value.
pub(crate) struct LocalName<'a>(pub &'a str);

impl Display for LocalName<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            name if is_plain(name) => write!(f, "%{name}"),
            name => write!(f, "%{}", Quoted(name.as_bytes())),
        }
    }
}

/// The name of a primitive.
pub(crate) struct PrimitiveName<'a>(pub &'a str);

impl Display for PrimitiveName<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let is_word = is_plain(self.0) && self.0.starts_with(|c: char| c.is_ascii_alphabetic());
        if is_word && instruction_words().all(|word| word != self.0) {
            f.write_str(self.0)
        } else {
            Quoted(self.0.as_bytes()).fmt(f)
        }
    }
}

/// Any bytes, in double quotes.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            chunk.valid().chars().try_for_each(|c| escape(f, c, '"'))?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
        }
        f.write_char('"')
    }
}

/// Writes `c` as it stands between two `quote`s.
pub(crate) fn escape(f: &mut Formatter, c: char, quote: char) -> fmt::Result {
    match c {
        '"' | '\'' if c != quote => f.write_char(c),
        _ => c.escape_debug().fmt(f),
    }
}

/// The bytes that the text between two quotes stands for, unless an escape is wrong.
pub(crate) fn unescape(mut text: &str) -> Option<Vec<u8>> {
    let hex = |digits: &str| u32::from_str_radix(digits, 16).ok().filter(|_| !digits.contains('+'));
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((plain, escaped)) = text.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let (letter, rest) = escaped.split_at_checked(1)?;
        text = rest;
        match letter {
            "n" => bytes.push(b'\n'),
            "r" => bytes.push(b'\r'),
            "t" => bytes.push(b'\t'),
            "0" => bytes.push(0),
            "\\" | "\"" | "'" => bytes.extend(letter.as_bytes()),
            "x" => {
                let (digits, rest) = text.split_at_checked(2)?;
                bytes.push(hex(digits)? as u8);
                text = rest;
            }
            "u" => {
                let (digits, rest) = text.strip_prefix('{')?.split_once('}')?;
                bytes.extend(char::from_u32(hex(digits)?)?.encode_utf8(&mut [0; 4]).as_bytes());
                text = rest;
            }
            _ => return None,
        }
    }
    bytes.extend(text.as_bytes());
    Some(bytes)
}

/// Items with commas between them.
pub(crate) fn commas<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let mut items = items.clone().into_iter();
        items.next().map_or(Ok(()), |first| first.fmt(f))?;
        items.try_for_each(|item| write!(f, ", {item}"))
    })
}

/// A clause that offers the candidate that is nearest to `name`, or nothing if none is near.
pub(crate) fn suggestion<'a, T: Display>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    spell: impl Fn(&'a str) -> T,
) -> String {
    const LONGEST: usize = 80;
    let tolerance = (name.len() / 3).min(3);
    let distance = |candidate: &str| {
        // The catalogue's spelling, which has a prefix.
        if name.strip_prefix("primitive-") == Some(candidate) {
            return Some(0);
        }
        let comparable = name.len() <= LONGEST && name.len().abs_diff(candidate.len()) <= tolerance;
        comparable.then(|| strsim::osa_distance(name, candidate)).filter(|&n| n <= tolerance)
    };
    let near = candidates.into_iter().filter_map(|other| Some((distance(other)?, other)));
    near.min().map_or_else(String::new, |(_, near)| format!("; did you mean `{}`?", spell(near)))
}
