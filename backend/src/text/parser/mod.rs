//! Turns tokens into a tree. It stops at the first mistake.

mod code;
mod items;
mod terms;

use super::{
    Outcome, Position,
    lexer::{self, Kind, Token},
    numbers,
    spelling::{self, Keyword},
    syntax::{Item, Name, Origin},
};
use crate::Problem;
use std::borrow::Cow;

pub(super) fn parse(text: &str) -> Outcome<Vec<Item<'_>>> {
    let mut parser = Parser { tokens: lexer::tokens(text)?, next: 0, depth: 0 };
    let mut items = Vec::new();
    while !parser.sees(Kind::End) {
        items.push(parser.item()?);
        if !parser.sees(Kind::End) {
            parser.expect(Kind::Newline, "the end of the line")?;
        }
    }
    Ok(items)
}

struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    /// How many terms enclose the current one.
    depth: usize,
}

impl<'t> Parser<'t> {
    fn peek(&self) -> Token<'t> {
        self.tokens[self.next]
    }

    fn second(&self) -> Kind {
        self.tokens.get(self.next + 1).map_or(Kind::End, |token| token.kind)
    }

    fn sees(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    fn sees_word(&self, word: &str) -> bool {
        self.sees(Kind::Word) && self.peek().text == word
    }

    fn take(&mut self) -> Token<'t> {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.sees(kind).then(|| self.take()).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.sees_word(word).then(|| self.take()).is_some()
    }

    fn expected<T>(&self, wanted: &str) -> Outcome<T> {
        let Token { kind, text, at } = self.peek();
        let found = match kind {
            Kind::End => "the end of the file".into(),
            Kind::Newline => "the end of the line".into(),
            _ => format!("`{}`", &text[..text.floor_char_boundary(60)]),
        };
        // A line break is just after the token before it, whatever comment lies between.
        let at = match self.tokens[..self.next].last() {
            Some(last) if kind == Kind::Newline => last.end(),
            _ => at,
        };
        at.refuse(Problem::Syntax, format!("expected {wanted}, found {found}"))
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Outcome<Token<'t>> {
        if self.sees(kind) { Ok(self.take()) } else { self.expected(wanted) }
    }

    fn comma(&mut self) -> Outcome<()> {
        self.expect(Kind::Comma, "`,`").map(drop)
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Kind::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items up to and including `close`. In braces, a line break serves as a comma.
    fn until<T>(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        let mut items = Vec::new();
        self.eat(Kind::Newline);
        while !self.eat(close) {
            items.push(item(self)?);
            if !(self.eat(Kind::Comma) || self.eat(Kind::Newline) || self.sees(close)) {
                return self.expected(match close {
                    Kind::Close => "`,` or `)`",
                    Kind::CloseBracket => "`,` or `]`",
                    _ => "`,` or `}`",
                });
            }
        }
        Ok(items)
    }

    /// The items between `open` and `close`, or none if `open` is not next.
    fn optional<T>(
        &mut self,
        open: Kind,
        close: Kind,
        item: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        if self.eat(open) { self.until(close, item) } else { Ok(Vec::new()) }
    }

    fn global(&mut self) -> Outcome<Name<'t>> {
        self.expect(Kind::Global, "a name such as `@f` or `<point>`")?.name()
    }

    fn local(&mut self) -> Outcome<Name<'t>> {
        self.expect(Kind::Local, "a name such as `%x`")?.name()
    }

    fn keyword<K: Keyword>(&mut self) -> Outcome<K> {
        match K::from_word(self.peek().text) {
            Some(value) => Ok((self.take(), value).1),
            None => {
                let words = spelling::commas(K::WORDS.iter().map(|(_, word)| word));
                self.expected(&format!("a type ({words})"))
            }
        }
    }

    /// The type after a colon, if there is a colon.
    fn annotation<K: Keyword>(&mut self) -> Outcome<Option<K>> {
        self.eat(Kind::Colon).then(|| self.keyword()).transpose()
    }

    fn count<T: TryFrom<i128>>(&mut self, wanted: &str) -> Outcome<T> {
        let token = self.expect(Kind::Number, wanted)?;
        match numbers::integer(token.text, token.at)?.try_into() {
            Ok(count) => Ok(count),
            Err(_) => token.at.refuse(Problem::Limit, format!("this is out of range for {wanted}")),
        }
    }

    /// Reads the `at "file":line:column` that may follow what starts at `at`.
    fn origin(&mut self, at: Position) -> Outcome<Origin<'t>> {
        if !self.eat_word("at") {
            return Ok(Origin { at, host: None });
        }
        let file = self.expect(Kind::String, "a file name in quotes")?.name()?.text;
        self.expect(Kind::Colon, "`:`")?;
        let line = self.count("a line")?;
        self.expect(Kind::Colon, "`:`")?;
        let column = self.count("a column")?;
        Ok(Origin { at, host: Some((file, Position { line, column })) })
    }
}

impl<'t> Token<'t> {
    /// What stands between its quotes.
    fn bytes(&self) -> Outcome<Vec<u8>> {
        let start = self.text.find(['"', '\'']).expect("the token has quotes") + 1;
        let message = r#"the escapes are \n, \r, \t, \0, \\, \", \', \xHH and \u{H...}"#;
        spelling::unescape(&self.text[start..self.text.len() - 1])
            .map_or_else(|| self.at.refuse(Problem::Syntax, format!("bad escape: {message}")), Ok)
    }

    fn name(&self) -> Outcome<Name<'t>> {
        let text = if self.text.ends_with('"') {
            match String::from_utf8(self.bytes()?) {
                Ok(text) => Cow::Owned(text),
                Err(_) => return self.at.refuse(Problem::Syntax, "a name must be valid UTF-8"),
            }
        } else {
            self.text.strip_prefix(['@', '%']).unwrap_or(self.text).into()
        };
        Ok(Name { text, at: self.at })
    }
}
