//! Definitions and signatures.

use super::Parser;
use crate::{
    Narrow, Problem, Representation, Type,
    ir::{Linkage, MAX_STRUCT_DEPTH},
    text::{
        Outcome, Position,
        lexer::Kind,
        spelling::Keyword,
        syntax::{
            Annotation, Contents, Function, Item, ItemKind, Modifiers, Name, Signature, Slot,
        },
    },
};

/// Each word that starts a definition, and the words that may stand before it.
const DEFINITIONS: &[(&str, &[&str])] = &[
    ("func", &["export", "extern", "noinline", "sealed", "open", "redefine"]),
    ("class", &["abstract", "sealed", "hidden"]),
    ("builtin", &["abstract", "sealed"]),
    ("generic", &["sealed"]),
    ("methods", &[]),
    ("var", &["redefine", "thread"]),
    ("array", &["export", "extern", "readonly"]),
    ("const", &[]),
    ("on-error", &[]),
    ("on-start", &[]),
    ("part", &[]),
];

impl<'t> Parser<'t> {
    pub(super) fn item(&mut self) -> Outcome<Item<'t>> {
        let (keyword, modifiers) = self.introduction()?;
        let name = self.global()?;
        let mut kind = match keyword {
            "func" => ItemKind::Function(self.function_head(&name)?),
            "class" => ItemKind::Class { superclasses: self.superclasses()?, slots: Vec::new() },
            "builtin" => ItemKind::Builtin {
                new_name: self.eat_word("as").then(|| self.global()).transpose()?,
                superclasses: self.superclasses()?,
            },
            "generic" => ItemKind::Generic { signature: self.parameters()?, methods: Vec::new() },
            "var" => ItemKind::Variable {
                ty: self.annotation()?.unwrap_or(Type::Object),
                initial: self.eat(Kind::Equals).then(|| self.term()).transpose()?,
            },
            "array" => self.array(modifiers.linkage)?,
            "const" => {
                self.expect(Kind::Equals, "`=`")?;
                ItemKind::Constant(self.term()?)
            }
            "methods" => ItemKind::Methods(Vec::new()),
            "on-start" => ItemKind::Initialiser,
            "part" => ItemKind::Part,
            _ => ItemKind::ErrorFunction,
        };
        let origin = self.origin(name.at)?;
        match &mut kind {
            ItemKind::Function(function) if modifiers.linkage != Linkage::Extern => {
                function.blocks = self.blocks()?;
            }
            ItemKind::Class { slots, .. } => {
                *slots = self.optional(Kind::OpenBrace, Kind::CloseBrace, |parser| {
                    let repeated = parser.eat_word("repeated");
                    Ok(Slot { repeated, ..parser.slot()? })
                })?;
            }
            ItemKind::Generic { methods, .. } | ItemKind::Methods(methods) => {
                *methods = self.optional(Kind::OpenBrace, Kind::CloseBrace, Self::global)?;
            }
            _ => {}
        }
        Ok(Item { name, modifiers, kind, origin })
    }

    /// The words up to the name.
    fn introduction(&mut self) -> Outcome<(&'static str, Modifiers)> {
        let mut given = Vec::new();
        while DEFINITIONS.iter().any(|(_, modifiers)| modifiers.contains(&self.peek().text)) {
            given.push(self.take());
        }
        let Some(&(keyword, allowed)) = DEFINITIONS.iter().find(|(word, _)| self.sees_word(word))
        else {
            let words: Vec<_> = DEFINITIONS.iter().map(|&(word, _)| word).collect();
            return self.expected(&format!("a definition ({})", words.join(", ")));
        };
        if let Some(stray) = given.iter().find(|token| !allowed.contains(&token.text)) {
            let message = format!("`{}` does not go with `{keyword}`", stray.text);
            return stray.at.refuse(Problem::Syntax, message);
        }
        let has = |word| given.iter().any(|token| token.text == word);
        let linkage = match (has("export"), has("extern")) {
            (false, false) => Linkage::Internal,
            (true, false) => Linkage::Export,
            (false, true) => Linkage::Extern,
            (true, true) => {
                return given[0].at.refuse(Problem::Syntax, "`export` does not go with `extern`");
            }
        };
        let [is_open, redefines] = ["open", "redefine"].map(has);
        if redefines && linkage != Linkage::Internal {
            return given[0].at.refuse(Problem::Syntax, "`redefine` keeps the linkage as it is");
        }
        self.take();
        let [is_abstract, sealed, hidden, read_only, never_inline] =
            ["abstract", "sealed", "hidden", "readonly", "noinline"].map(has);
        Ok((
            keyword,
            Modifiers {
                linkage,
                is_abstract,
                is_per_thread: has("thread"),
                sealed,
                hidden,
                read_only,
                never_inline,
                is_open,
                redefines,
            },
        ))
    }

    fn superclasses(&mut self) -> Outcome<Vec<Name<'t>>> {
        self.optional(Kind::Open, Kind::Close, Self::global)
    }

    fn slot(&mut self) -> Outcome<Slot<'t>> {
        let name = self.global()?;
        let representation = self.annotation()?.unwrap_or(Representation::Object);
        Ok(Slot { name, representation, repeated: false })
    }

    fn array(&mut self, linkage: Linkage) -> Outcome<ItemKind<'t>> {
        let (mut element, mut length, mut contents) = (Representation::U8, None, Contents::None);
        if linkage != Linkage::Extern {
            self.expect(Kind::Colon, "`:` and the type of the elements")?;
            element = self.keyword()?;
            self.expect(Kind::OpenBracket, "`[`")?;
            length = self.sees(Kind::Number).then(|| self.count("a length")).transpose()?;
            self.expect(Kind::CloseBracket, "`]`")?;
            if self.eat(Kind::Equals) {
                contents = self.contents()?;
                if matches!(contents, Contents::None) {
                    return self.expected("`[` or a string");
                }
            }
        }
        Ok(ItemKind::Array { element, length, contents })
    }

    fn function_head(&mut self, name: &Name<'t>) -> Outcome<Function<'t>> {
        let (mut captures, mut uses_next) = (None, false);
        if self.eat(Kind::OpenBracket) {
            let first = self.next;
            captures = Some(self.until(Kind::CloseBracket, |parser| {
                let at = parser.peek().at;
                if parser.next != first || !parser.eat_word("next") {
                    return parser.slot();
                }
                uses_next = true;
                let usual = Name { text: format!("{}.next", name.text).into(), at };
                let name = if parser.sees(Kind::Global) { parser.global()? } else { usual };
                Ok(Slot { name, representation: Representation::Object, repeated: false })
            })?);
        }
        let at = self.peek().at;
        let mut signature = self.parameters()?;
        if captures.is_some() {
            if !matches!(signature.required.first(), Some(Annotation::Type(Type::Object))) {
                let message = "after captures, the first parameter is the closure, as in `%self`";
                return at.refuse(Problem::Syntax, message);
            }
            signature.required.remove(0);
        }
        signature.results = if !self.eat(Kind::Arrow) {
            Some(Vec::new())
        } else if self.eat_word("values") {
            None
        } else {
            Some(self.separated(Self::result)?)
        };
        Ok(Function { captures, uses_next, signature, blocks: Vec::new() })
    }

    fn parameters(&mut self) -> Outcome<Signature<'t>> {
        let mut signature = Signature::default();
        self.expect(Kind::Open, "`(`")?;
        self.until(Kind::Close, |parser| parser.parameter(&mut signature))?;
        Ok(signature)
    }

    fn parameter(&mut self, signature: &mut Signature<'t>) -> Outcome<()> {
        let at = self.peek().at;
        if self.eat_word("all-keys") {
            signature.keywords.get_or_insert_default();
            signature.all_keys = true;
            return Ok(());
        }
        if self.eat_word("key") {
            return self.keyword_parameter(signature, at);
        }
        if signature.rest || signature.keywords.is_some() {
            return self.expected("`key`, `all-keys` or `)`");
        }
        signature.rest = self.eat(Kind::Ellipsis);
        if signature.rest {
            signature.names.push((self.optional_local()?, at));
        } else {
            let ty = self.required(signature)?;
            signature.required.push(ty);
        }
        Ok(())
    }

    fn required(&mut self, signature: &mut Signature<'t>) -> Outcome<Annotation<'t>> {
        if self.sees(Kind::OpenBrace) {
            return self.c_struct(&mut |parser| parser.required(signature));
        }
        let (at, name) = (self.peek().at, self.optional_local()?);
        let typed = name.is_none() || self.eat(Kind::Colon);
        signature.names.push((name, at));
        if typed { self.parameter_type() } else { Ok(Annotation::Type(Type::Object)) }
    }

    fn result(&mut self) -> Outcome<Annotation<'t>> {
        if self.sees(Kind::OpenBrace) {
            self.c_struct(&mut Self::result)
        } else {
            self.parameter_type()
        }
    }

    fn c_struct(
        &mut self,
        field: &mut dyn FnMut(&mut Self) -> Outcome<Annotation<'t>>,
    ) -> Outcome<Annotation<'t>> {
        let at = self.take().at;
        if self.depth == MAX_STRUCT_DEPTH {
            return at
                .refuse(Problem::Limit, format!("structs nest at most {MAX_STRUCT_DEPTH} deep"));
        }
        self.depth += 1;
        let fields = self.until(Kind::CloseBrace, field)?;
        self.depth -= 1;
        if fields.is_empty() {
            return at.refuse(Problem::Syntax, "a C struct has at least one field");
        }
        Ok(Annotation::Struct(fields))
    }

    fn keyword_parameter(&mut self, signature: &mut Signature<'t>, at: Position) -> Outcome<()> {
        let has_symbol = self.sees(Kind::Hash) && self.peek().text.ends_with('"');
        let symbol = has_symbol.then(|| self.take().name()).transpose()?;
        let name = self.optional_local()?;
        let keywords = signature.keywords.get_or_insert_default();
        if let Some(symbol) = symbol.or_else(|| name.clone()) {
            keywords.push(symbol.text);
            signature.names.push((name, at));
        }
        Ok(())
    }

    fn optional_local(&mut self) -> Outcome<Option<Name<'t>>> {
        self.sees(Kind::Local).then(|| self.local()).transpose()
    }

    fn parameter_type(&mut self) -> Outcome<Annotation<'t>> {
        if self.sees(Kind::Global) || (self.sees(Kind::Word) && self.second() == Kind::Open) {
            return self.term().map(Annotation::Declared);
        }
        match Narrow::from_word(self.peek().text) {
            Some(_) => self.keyword().map(Annotation::Narrow),
            None => self.keyword().map(Annotation::Type),
        }
    }
}
