//! Turns the text of a file into tokens.

use crate::syntax::{Literal, Mistake, Name, Position};
use logos::{Lexer, Logos};
use milkwood::{FileId, Problem, command::Source};
use rustc_hash::FxHashMap;

#[derive(Logos, Clone, Debug, PartialEq)]
#[logos(error = Unreadable)]
#[logos(skip r"[ \t\n\f]+|//[^\n]*")]
#[logos(subpattern letter = r"[a-zA-Z]")]
#[logos(subpattern other = r"[0-9!&*<>|^$%@_=+~?/-]")]
#[logos(subpattern word = r"[a-zA-Z0-9!&*<>|^$%@_=+~?/-]")]
pub enum Token {
    #[regex(r"([a-zA-Z_]|[!&*<>|^$%@](?&other)*(?&letter))(?&word)*", |l| lower(l.slice()))]
    Word(Name),
    /// A name after a backslash, which is never syntax.
    #[regex(r"\\(?&word)+", |l| lower(&l.slice()[1..]))]
    Escaped(Name),
    /// A name and a colon.
    Keyword(Name),
    #[regex(r"#(?&letter)[a-zA-Z0-9_]*", hash_word)]
    #[regex(r"\.?[0-9]", number)]
    #[regex(r#"(#[rR]?)?""#, string)]
    #[token("'", character)]
    Literal(Literal),
    #[regex(r"[-+*/^&|~<>=(),.;\[\]{}?]|==|~=|~==|<=|>=|:=|::|=>|#\(|#\[|##", |l| lower(l.slice()))]
    #[regex(r"#(?i:next|rest|key|all-keys)", |l| lower(l.slice()), priority = 20)]
    Mark(Name),
    #[token("/*", comment)]
    Comment,
    End,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unreadable(Option<(Problem, String)>);

type Read<T> = Result<T, Unreadable>;

fn unreadable<T>(message: impl Into<String>) -> Read<T> {
    Err(Unreadable(Some((Problem::Syntax, message.into()))))
}

const NOT_UTF8: &str = "this is not UTF-8: save the file in that encoding";

#[derive(Default)]
pub struct Tokens {
    /// Closed by [`Token::End`].
    pub all: Vec<(Token, Position)>,
    /// `=zero` is a name where one is expected, and two tokens elsewhere. These are such names,
    /// by the index of their first token, each with the position after it.
    pub blends: FxHashMap<usize, (Token, Position)>,
    /// Why they end before the text does.
    pub mistake: Option<Mistake>,
}

/// The tokens after the file's header.
pub fn tokens(file: FileId, text: &str) -> Tokens {
    let mut lexer = Token::lexer(text);
    lexer.bump(header_length(text));
    let (mut at, mut passed) = (Position { file, line: 1, column: 1 }, 0);
    let mut advance = |to: usize| {
        for index in passed..to {
            match text.as_bytes()[index] {
                b'\n' => (at.line, at.column) = (at.line + 1, 1),
                // It continues a character.
                0x80..0xc0 => {}
                _ => at.column += 1,
            }
        }
        passed = to;
        at
    };
    let (mut tokens, is_damaged) = (Tokens::default(), text.contains(Source::UNDECODABLE));
    let end = loop {
        let Some(token) = lexer.next() else { break advance(text.trim_end().len()) };
        let start = lexer.span().start;
        let mut at = advance(start);
        let token = match token {
            Ok(Token::Comment) => continue,
            _ if is_damaged
                && let Some(offset) = lexer.slice().find(Source::UNDECODABLE)
                && !lexer.slice().starts_with("/*") =>
            {
                let at = advance(start + offset);
                tokens.mistake = Some(Mistake::syntax(at, NOT_UTF8));
                break at;
            }
            // Digits that are no number may start a name, as in `2d-point` and `x.2nd`.
            Ok(Token::Literal(Literal::Symbol(name))) if !lexer.slice().starts_with('#') => {
                if lexer.slice().starts_with('.') {
                    tokens.all.push((Token::Mark(".".into()), at));
                    at = advance(start + 1);
                }
                word_or_keyword(&mut lexer, name)
            }
            Ok(Token::Word(name)) => word_or_keyword(&mut lexer, name),
            Ok(token) => token,
            Err(Unreadable(reason)) => {
                let (problem, message) = reason.unwrap_or_else(|| {
                    let stray = text[start..].chars().next().unwrap_or_default();
                    (Problem::Syntax, format!("unexpected character {stray:?}"))
                });
                let is_at_end = lexer.remainder().is_empty();
                tokens.mistake = Some(Mistake { problem, at, message, is_at_end });
                break at;
            }
        };
        if lexer.slice().starts_with('=') {
            tokens.blends.extend(blend(&text[start..], at).map(|name| (tokens.all.len(), name)));
        }
        tokens.all.push((token, at));
    };
    tokens.all.push((Token::End, end));
    tokens
}

/// The name or keyword with which `text` starts at `at`, and the position after it.
fn blend(text: &str, at: Position) -> Option<(Token, Position)> {
    let word = name_characters(text);
    let mut lexer = Token::lexer(&text[word.len()..]);
    let after = Position { column: at.column + word.len() as u32, ..at };
    word.contains(|c: char| c.is_ascii_alphabetic())
        .then(|| (word_or_keyword(&mut lexer, lower(word)), after))
}

/// The characters at the start of `text` that a name may have.
fn name_characters(text: &str) -> &str {
    let is_wanted = |c: char| c.is_ascii_alphanumeric() || "!&*<>|^$%@_=+~?/-".contains(c);
    &text[..text.len() - text.trim_start_matches(is_wanted).len()]
}

/// Whether what starts with a digit is a name: it is if it has two letters in a row.
fn is_numeric_name(text: &str) -> bool {
    name_characters(text).as_bytes().windows(2).any(|two| two.iter().all(u8::is_ascii_alphabetic))
}

/// The bytes taken by the `#!` and `Keyword: value` lines that open a file.
fn header_length(text: &str) -> usize {
    let is_field = |line: &str| {
        line.split_once(':').is_some_and(|(name, value)| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
                && !value.starts_with([':', '='])
        })
    };
    let body = text.strip_prefix("#!").map_or(text, |rest| rest.trim_start_matches(|c| c != '\n'));
    let mut length = text.len() - body.trim_start().len();
    let first = length;
    for line in text[first..].split_inclusive('\n') {
        let continues = length > first && line.starts_with([' ', '\t']) && !line.trim().is_empty();
        if !is_field(line) && !continues {
            break;
        }
        length += line.len();
    }
    length
}

fn lower(text: &str) -> Name {
    let has_capitals = text.bytes().any(|byte| byte.is_ascii_uppercase());
    if has_capitals { text.to_ascii_lowercase().into() } else { text.into() }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn word_or_keyword(lexer: &mut Lexer<Token>, name: Name) -> Token {
    match lexer.remainder().strip_prefix(':') {
        Some(rest) if !rest.starts_with([':', '=']) => {
            lexer.bump(1);
            Token::Keyword(name)
        }
        _ => Token::Word(name),
    }
}

fn bump_while(lexer: &mut Lexer<Token>, wanted: impl Fn(char) -> bool) {
    let rest = lexer.remainder();
    lexer.bump(rest.len() - rest.trim_start_matches(wanted).len());
}

/// `//` hides the rest of its line, unless the comment would then have no end, as one that holds
/// a URL may not.
fn comment(lexer: &mut Lexer<Token>) -> Read<()> {
    let rest = lexer.remainder();
    let length = comment_length(rest, true).or_else(|| comment_length(rest, false));
    lexer.bump(length.unwrap_or(rest.len()));
    length.map_or_else(|| unreadable("this comment has no end"), |_| Ok(()))
}

fn comment_length(rest: &str, has_line_comments: bool) -> Option<usize> {
    let (mut depth, mut index) = (1, 0);
    while depth > 0 {
        match rest.as_bytes()[index..] {
            [] => return None,
            [b'/', b'/', ..] if has_line_comments => index += rest[index..].find('\n')?,
            [b'/', b'*', ..] => (depth, index) = (depth + 1, index + 2),
            [b'*', b'/', ..] => (depth, index) = (depth - 1, index + 2),
            _ => index += 1,
        }
    }
    Some(index)
}

fn hash_word(lexer: &mut Lexer<Token>) -> Read<Literal> {
    match lower(&lexer.slice()[1..]).split_at(1) {
        ("t", "") => Ok(Literal::Boolean(true)),
        ("f", "") => Ok(Literal::Boolean(false)),
        ("x", digits) => integer(digits, 16),
        ("o", digits) => integer(digits, 8),
        ("b", digits) => integer(digits, 2),
        _ => unreadable(format!("`{}` has no meaning", lexer.slice())),
    }
}

fn integer(digits: &str, radix: u32) -> Read<Literal> {
    let digits = digits.replace('_', "");
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return unreadable(format!("`{digits}` is not a number in base {radix}"));
    }
    let too_large = |_| Unreadable(Some((Problem::Limit, "this integer is too large".into())));
    i64::from_str_radix(&digits, radix).map(Literal::Integer).map_err(too_large)
}

/// A number, or as a symbol a name that starts with a digit.
fn number(lexer: &mut Lexer<Token>) -> Read<Literal> {
    let is_digit = |c: char| c.is_ascii_digit() || c == '_';
    if is_numeric_name(lexer.remainder()) {
        lexer.bump(name_characters(lexer.remainder()).len());
        return Ok(Literal::Symbol(lower(lexer.slice().trim_start_matches('.'))));
    }
    bump_while(lexer, is_digit);
    if let Some(fraction) = lexer.remainder().strip_prefix('.')
        && !matches!(fraction.as_bytes(), [a, b, ..] if [a, b].iter().all(|c| c.is_ascii_alphabetic()))
    {
        lexer.bump(1);
        bump_while(lexer, is_digit);
    }
    let (mantissa, suffix) = (lexer.slice(), lexer.remainder());
    if !mantissa.contains('.') && suffix.strip_prefix('/').is_some_and(starts_with_digit) {
        return Err(Unreadable(Some((Problem::Unsupported, "ratios are not supported".into()))));
    }
    let marker = suffix.chars().next().filter(|c| "esdxESDX".contains(*c));
    if marker.is_none() && !mantissa.contains('.') {
        return integer(mantissa, 10);
    }
    if marker.is_some() {
        lexer.bump(if suffix[1..].starts_with(['+', '-']) { 2 } else { 1 });
        bump_while(lexer, is_digit);
    }
    let text = lexer.slice().replace('_', "").replace(char::is_alphabetic, "e");
    let float = match marker {
        Some('d' | 'D' | 'x' | 'X') => {
            text.parse().ok().filter(|x: &f64| x.is_finite()).map(Literal::Double)
        }
        _ => text.parse().ok().filter(|x: &f32| x.is_finite()).map(Literal::Single),
    };
    float.map_or_else(|| unreadable(format!("`{}` is not a valid float", lexer.slice())), Ok)
}

fn character(lexer: &mut Lexer<Token>) -> Read<Literal> {
    match String::from_utf8(unescape(quoted(lexer, "'", false)?)?) {
        Ok(text) => match text.parse::<char>() {
            Ok(c) if c.is_ascii() => Ok(Literal::Byte(c as u8)),
            Ok(c) => Ok(Literal::Character(c)),
            Err(_) => unreadable("a character literal holds one character"),
        },
        Err(error) => match error.as_bytes() {
            &[byte] => Ok(Literal::Byte(byte)),
            _ => unreadable("a character literal holds one character"),
        },
    }
}

/// A string or a symbol: plain or raw, on one line or between triple quotes.
fn string(lexer: &mut Lexer<Token>) -> Read<Literal> {
    let (is_symbol, raw) = (lexer.slice().len() == 2, lexer.slice().len() == 3);
    let text = if lexer.remainder().starts_with("\"\"") {
        lexer.bump(2);
        unindent(quoted(lexer, "\"\"\"", raw)?)
    } else {
        quoted(lexer, "\"", raw)?.to_owned()
    };
    let bytes = if raw { text.into_bytes() } else { unescape(&text)? };
    if !is_symbol {
        return Ok(Literal::String(bytes));
    }
    match String::from_utf8(bytes) {
        Ok(name) => Ok(Literal::Symbol(lower(&name))),
        Err(_) => unreadable("the name of a symbol must be UTF-8"),
    }
}

/// Takes the text up to `quote`, and the quote.
fn quoted<'t>(lexer: &mut Lexer<'t, Token>, quote: &str, raw: bool) -> Read<&'t str> {
    let rest = lexer.remainder();
    let mut characters = rest.char_indices();
    while let Some((index, character)) = characters.next() {
        if rest[index..].starts_with(quote) {
            lexer.bump(index + quote.len());
            return Ok(&rest[..index]);
        } else if character == '\n' && quote.len() == 1 {
            break;
        } else if character == '\\' && !raw {
            characters.next();
        }
    }
    if quote.len() > 1 {
        lexer.bump(rest.len());
    }
    unreadable(format!("the closing {quote} is missing"))
}

/// Drops the lines of the triple quotes, and from the others the closing quotes' indentation.
fn unindent(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').collect();
    match lines[..] {
        [first, ref inner @ .., margin] if first.trim().is_empty() && margin.trim().is_empty() => {
            let inner = inner.iter().map(|line| line.strip_prefix(margin).unwrap_or(line));
            inner.collect::<Vec<_>>().join("\n")
        }
        _ => lines.join("\n"),
    }
}

/// The UTF-8 bytes of a text, in which an escape below 256 is one byte.
fn unescape(mut text: &str) -> Read<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let mut characters = escape.chars();
        let letter = characters.next().unwrap_or(' ');
        text = characters.as_str();
        let code = match letter {
            '\\' | '\'' | '"' => letter,
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            '<' => {
                let (digits, rest) = text.split_once('>').unwrap_or_default();
                text = rest;
                let code = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
                code.map_or_else(|| unreadable("`\\<` needs a hexadecimal code and `>`"), Ok)?
            }
            _ => return unreadable(format!("`\\{}` is not an escape", letter.escape_debug())),
        };
        match u8::try_from(code) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(code.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.extend(text.as_bytes());
    Ok(bytes)
}
