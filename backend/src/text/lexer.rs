//! Splits text into tokens.

use super::{Outcome, Position, spelling::is_name_character};
use crate::{Problem, diagnostic::UNDECODABLE};
use logos::{Lexer, Logos};

/// Callbacks scan whatever can be long, since logos may recurse for each character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\x0c]+")]
pub(super) enum Kind {
    #[regex("[A-Za-z_]", plain)]
    Word,
    #[regex("[-+]?[0-9]|-inf", plain)]
    Number,
    #[token("@", name)]
    #[token("<", plain)]
    Global,
    #[token("%", name)]
    Local,
    #[token("#", name)]
    Hash,
    #[token("\"", |lexer| quoted(lexer, '"'))]
    String,
    #[token("c\"", |lexer| quoted(lexer, '"'))]
    CString,
    #[token("'", |lexer| quoted(lexer, '\''))]
    Byte,
    #[token("u'", |lexer| quoted(lexer, '\''))]
    Character,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("#[")]
    OpenVector,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equals,
    #[token("->")]
    Arrow,
    #[token("...")]
    Ellipsis,
    #[token("\n")]
    Newline,
    #[token(";", |lexer| take_while(lexer, |c| c != '\n'))]
    Comment,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub at: Position,
}

impl Token<'_> {
    /// The position just after it.
    pub fn end(&self) -> Position {
        let width = self.text.chars().count() as u32;
        Position { column: self.at.column.saturating_add(width), ..self.at }
    }
}

fn take_while(lexer: &mut Lexer<Kind>, wanted: impl Fn(char) -> bool) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
}

fn plain(lexer: &mut Lexer<Kind>) {
    take_while(lexer, is_name_character);
}

fn name(lexer: &mut Lexer<Kind>) -> bool {
    if lexer.remainder().starts_with('"') {
        lexer.bump(1);
        return quoted(lexer, '"');
    }
    plain(lexer);
    lexer.slice().len() > 1
}

fn quoted(lexer: &mut Lexer<Kind>, quote: char) -> bool {
    let mut escaped = false;
    let end = lexer.remainder().find(|c| {
        let ends = c == '\n' || (c == quote && !escaped);
        escaped = c == '\\' && !escaped;
        ends
    });
    let end = end.filter(|&end| lexer.remainder()[end..].starts_with(quote));
    end.inspect(|end| lexer.bump(end + 1)).is_some()
}

/// The tokens of `text`, the last being `End`. A line goes on inside brackets and after a comma
/// or `=`, so those line breaks are left out, as are comments and empty lines.
pub(super) fn tokens(text: &str) -> Outcome<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = Position { line: 1, column: 1 };
    let (mut counted, mut depth) = (0, 0_usize);
    let mut advance = |at: &mut Position, to: usize| {
        for c in text[std::mem::replace(&mut counted, to)..to].chars() {
            *at = match c {
                '\n' => Position { line: at.line.saturating_add(1), column: 1 },
                _ => Position { column: at.column.saturating_add(1), ..*at },
            };
        }
    };
    let mut lexer = Kind::lexer(text);
    if text.starts_with("#!") {
        take_while(&mut lexer, |c| c != '\n');
    }
    for (kind, span) in lexer.spanned() {
        if kind != Ok(Kind::Comment)
            && let Some(offset) = text[span.clone()].find(UNDECODABLE)
        {
            advance(&mut at, span.start + offset);
            return at.refuse(Problem::Syntax, "this is not UTF-8: save the file in that encoding");
        }
        advance(&mut at, span.start);
        let Ok(kind) = kind else {
            return at.refuse(Problem::Syntax, complaint(&text[span.start..]));
        };
        let last = tokens.last().map_or(Kind::Newline, |token| token.kind);
        let goes_on = depth > 0 || matches!(last, Kind::Comma | Kind::Equals | Kind::Newline);
        match kind {
            Kind::Open | Kind::OpenBracket | Kind::OpenVector => depth += 1,
            Kind::Close | Kind::CloseBracket => depth = depth.saturating_sub(1),
            Kind::Comment => continue,
            Kind::Newline if goes_on => continue,
            _ => {}
        }
        tokens.push(Token { kind, text: &text[span], at });
    }
    // The end is just after the last token, wherever the file's last line break is.
    tokens.pop_if(|token| token.kind == Kind::Newline);
    let at = tokens.last().map_or(at, Token::end);
    tokens.push(Token { kind: Kind::End, text: "", at });
    Ok(tokens)
}

fn complaint(rest: &str) -> String {
    match rest.chars().next().unwrap_or_default() {
        _ if rest.trim_start_matches(['@', '%', '#', 'c', 'u']).starts_with(['"', '\'']) => {
            "the closing quote is missing from this line".into()
        }
        sigil @ ('@' | '%' | '#') => format!("expected a name after `{sigil}`"),
        other => format!("unexpected character `{}`", other.escape_debug()),
    }
}
