//! A recursive-descent parser for infix Dylan.

mod classes;
mod definitions;
mod expressions;
mod functions;
mod statements;

use crate::{
    lexer::{self, Token, Tokens},
    syntax::{Form, Mistake, Name, Position},
};
use milkwood::{FileId, Problem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::Cell, rc::Rc};

/// How deeply constructs may nest.
const MAX_DEPTH: usize = 2000;

type Parsed<T> = Result<T, Mistake>;

struct Parser {
    tokens: Vec<(Token, Position)>,
    /// For the index of each token that opens a parenthesis, that of the one that closes it.
    closers: FxHashMap<usize, usize>,
    /// See [`Tokens::blends`].
    blends: FxHashMap<usize, (Token, Position)>,
    next: usize,
    depth: usize,
    /// The variables of the open scopes: name, index of the token, and `Variable::assigned`.
    variables: Vec<(Name, usize, Rc<Cell<bool>>)>,
    /// For each name, the token at which it was last assigned to.
    last_assignment: FxHashMap<Name, usize>,
    /// The token at which `next-method` was last mentioned.
    last_next_method: usize,
    /// How many `with-lock`s are open, inside which `failure` ends a body.
    open_locks: usize,
}

/// The top-level forms of a file.
pub fn parse(file: FileId, text: &str) -> Parsed<Vec<Form>> {
    let Tokens { all: tokens, blends, mistake } = lexer::tokens(file, text);
    let mut parser = Parser {
        closers: closers(&tokens),
        tokens,
        blends,
        next: 0,
        depth: 0,
        open_locks: 0,
        variables: Vec::new(),
        last_assignment: FxHashMap::default(),
        last_next_method: 0,
    };
    // What is wrong before an unreadable token comes first, and may be the reason for it.
    match (parser.forms(), mistake) {
        (Err(earlier), _) if !earlier.is_at_end => Err(earlier),
        (_, Some(unreadable)) => Err(unreadable),
        (parsed, None) => parsed,
    }
}

/// Refuses the second of two things with one name. `_` is a name for what is ignored.
fn distinct<'n>(what: &str, names: impl IntoIterator<Item = (Position, &'n Name)>) -> Parsed<()> {
    let mut seen = FxHashSet::default();
    match names.into_iter().find(|&(_, name)| !seen.insert(name) && &**name != "_") {
        Some((at, name)) => {
            Err(Mistake::new(Problem::Duplicate, at, format!("the {what} `{name}` is given twice")))
        }
        None => Ok(()),
    }
}

fn closers(tokens: &[(Token, Position)]) -> FxHashMap<usize, usize> {
    let mut open = Vec::new();
    let pairs = tokens.iter().enumerate().filter_map(|(index, (token, _))| match token {
        Token::Mark(mark) if mark.ends_with('(') => {
            open.push(index);
            None
        }
        Token::Mark(mark) if &**mark == ")" => Some((open.pop()?, index)),
        _ => None,
    });
    pairs.collect()
}

impl Parser {
    fn forms(&mut self) -> Parsed<Vec<Form>> {
        let mut forms = Vec::new();
        while *self.peek() != Token::End {
            if !self.eat(";") {
                forms.extend(self.scope(Self::form)?);
                if *self.peek() != Token::End {
                    self.separator()?;
                }
            }
        }
        Ok(forms)
    }

    /// Makes one token of a name that starts with `=`, where no operator could stand.
    fn blend(&mut self) {
        if self.text().starts_with('=')
            && let Some((name, after)) = self.blends.remove(&self.next)
        {
            let (at, rest) = (self.at(), &self.tokens[self.next..self.tokens.len() - 1]);
            self.next += rest.partition_point(|&(_, start)| start < after) - 1;
            self.tokens[self.next] = (name, at);
        }
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    fn at(&self) -> Position {
        self.tokens[self.next].1
    }

    /// The text of a word or mark that lies `ahead` of the next token, else nothing.
    fn text_ahead(&self, ahead: usize) -> &str {
        match self.tokens.get(self.next + ahead) {
            Some((Token::Word(text) | Token::Mark(text), _)) => text,
            _ => "",
        }
    }

    fn text(&self) -> &str {
        self.text_ahead(0)
    }

    fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += usize::from(token != Token::End);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// What `parse` reads after `text`, if that comes next.
    fn after<T>(
        &mut self,
        text: &str,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(text).then(|| parse(self)).transpose()
    }

    fn keyword(&mut self) -> Option<Name> {
        self.blend();
        let Token::Keyword(name) = self.peek().clone() else { return None };
        self.next += 1;
        Some(name)
    }

    fn name(&mut self) -> Parsed<Name> {
        self.blend();
        match self.peek().clone() {
            Token::Word(name) if is_reserved(&name) => self.expected("a name"),
            Token::Word(name) | Token::Escaped(name) => {
                self.next += 1;
                Ok(name)
            }
            _ => self.expected("a name"),
        }
    }

    /// Items between commas, and then `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn separator(&mut self) -> Parsed<()> {
        // `name (...) body end` is what the use of a statement macro looks like.
        let (previous, at) = &self.tokens[self.next - 1];
        if matches!(previous, Token::Mark(mark) if &**mark == ")")
            && matches!(self.peek(), Token::Word(_))
        {
            let message = "expected `;` after this call (macros are not supported)";
            return Err(Mistake::syntax(*at, message));
        }
        self.expect(";")
    }

    /// `end`, which may repeat the words that opened the construct.
    fn end(&mut self, words: &[&str]) -> Parsed<()> {
        self.expect("end")?;
        for &word in words {
            if word.starts_with('=') {
                self.blend();
            }
            if matches!(self.peek(), Token::Word(name) | Token::Escaped(name) if **name == *word) {
                self.next += 1;
            }
        }
        Ok(())
    }

    /// Goes one level deeper, until the enclosing [`Parser::nested`] ends.
    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return self.fail(Problem::Limit, format!("nesting is deeper than {MAX_DEPTH} levels"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.descend()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    /// Notes which of the variables that `parse` declares are assigned to before it ends.
    fn scope<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.variables.len();
        let parsed = parse(self);
        for (name, declared, assigned) in self.variables.drain(outer..) {
            assigned.set(self.last_assignment.get(&name).is_some_and(|&last| last > declared));
        }
        parsed
    }

    fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = match self.peek() {
            Token::Word(text) | Token::Mark(text) | Token::Escaped(text) => format!("`{text}`"),
            Token::Keyword(name) => format!("`{name}:`"),
            Token::Literal(_) => "a literal".into(),
            Token::Comment | Token::End => "the end of the file".into(),
        };
        self.fail(Problem::Syntax, format!("expected {wanted}, found {found}"))
    }

    fn fail<T>(&self, problem: Problem, message: impl Into<String>) -> Parsed<T> {
        let is_at_end = *self.peek() == Token::End;
        Err(Mistake { problem, at: self.at(), message: message.into(), is_at_end })
    }
}

fn is_reserved(word: &str) -> bool {
    matches!(word, "define" | "end" | "let" | "local" | "otherwise" | "else" | "elseif")
}
