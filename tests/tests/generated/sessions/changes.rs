//! Definitions, and the statements that change what compiled code may have relied on.
//!
//! Each rank has a function `f`, one with keywords `k`, a variable `h` that holds a function, a
//! generic function `g`, and one with keywords `gk`. Their methods are never ambiguous.

use super::expressions::Scope;

pub const RANKS: usize = 3;
const KEYWORDS: &str = "#key scale = 1, shift = v2";

/// A generic function, and the specialisers of one of its methods.
struct Method {
    rank: usize,
    has_keywords: bool,
    types: [String; 2],
}

impl Method {
    fn generic(&self) -> String {
        format!("g{}{}", if self.has_keywords { "k" } else { "" }, self.rank)
    }

    fn is_default(&self) -> bool {
        self.types[0] == "<object>"
    }
}

impl Scope<'_> {
    /// The definitions of one rank.
    pub fn first_definitions(&self, rank: usize) -> Vec<String> {
        let mut entries = vec![
            self.define_function(rank),
            self.define_keyword_function(rank),
            format!("define variable h{rank} = {};", self.closure(rank, 2)),
            format!(
                "define generic g{rank} (a, y); define generic gk{rank} (a, y, #key scale, shift);"
            ),
        ];
        for has_keywords in [false, true] {
            let types = ["<object>"; 2].map(String::from);
            entries.push(self.define_method(&Method { rank, has_keywords, types }));
        }
        entries
    }

    pub fn redefinition(&self) -> String {
        let rank = self.choices.below(RANKS);
        match self.choices.weighted(&[4, 1, 7, 1, 1, 1]) {
            0 => self.define_function(rank),
            1 => self.define_keyword_function(rank),
            2 => self.define_method(&self.method()),
            3 => format!("define constant $c = {};", self.literal()),
            4 => format!("define variable v{} = {};", self.choices.below(3), self.literal()),
            _ => {
                let (class, value) = (self.class(), self.literal());
                format!("define method s{} (o :: {class}) {value} end;", self.choices.below(2))
            }
        }
    }

    /// The next class. A mixin moves the slots that it inherits.
    pub fn define_class(&self) -> String {
        let (number, parent) = (self.classes, self.class());
        let mixin = format!("define class <m{number}> (<object>) slot extra{number} = 0.5d0; end;");
        match self.choices.below(3) {
            0 => format!("define class <c{number}> ({parent}) end;"),
            1 => format!(
                "define class <c{number}> ({parent}) inherited slot s1 = {}; end;",
                self.literal()
            ),
            _ => format!("{mixin} define class <c{number}> (<m{number}>, {parent}) end;"),
        }
    }

    /// A statement. It calls none of the ranked functions.
    pub fn change(&self) -> String {
        // The bodies that it brings are shallower than the one that it is in.
        let (rank, depth) = (self.choices.below(RANKS), self.depth.saturating_sub(1).min(2));
        match self.choices.weighted(&[6, 4, 2, 3, 5, 2, 1]) {
            0 => format!("{} := {}", self.place(), self.literal()),
            1 if self.choices.one_in(3) => format!("object := make({})", self.class()),
            1 => format!(
                "$objects[{}] := make({}, s0: {})",
                self.index(),
                self.class(),
                self.literal()
            ),
            2 => {
                let class =
                    self.choices.pick(&["<list>", "<stretchy-vector>", "<deque>", "<vector>"]);
                format!("items := as({class}, vector(4, {}, 2, 1))", self.literal())
            }
            3 if self.choices.one_in(3) => format!("h{rank} := f{rank}"),
            3 => format!("h{rank} := {}", self.closure(rank, depth)),
            4 => {
                let method = self.method();
                format!(
                    "add-method({}, method {})",
                    method.generic(),
                    self.method_text(&method, depth)
                )
            }
            5 => match self.method() {
                method if method.is_default() => "reset()".into(),
                method => format!("drop-method({}, {})", method.generic(), method.types.join(", ")),
            },
            _ => "*huge* := $maximum-integer - 3".into(),
        }
    }

    fn define_function(&self, rank: usize) -> String {
        let body = self.function(rank, 3, &["x", "y"]).body("y");
        match self.choices.below(6) {
            0 => {
                format!("define function f{rank} (x, y) => (n :: <integer>) truncate({body}) end;")
            }
            1 => format!("define function f{rank} (x, #rest more) let y = more[0]; {body} end;"),
            _ => format!("define function f{rank} (x, y) {body} end;"),
        }
    }

    fn define_keyword_function(&self, rank: usize) -> String {
        let body = self.function(rank, 2, &["x", "scale", "shift"]).body("x * scale");
        format!("define function k{rank} (x, {KEYWORDS}) {body} end;")
    }

    fn closure(&self, rank: usize, depth: usize) -> String {
        let body = self.function(rank, depth, &["x", "y", "captured"]).body("y");
        format!("begin let captured = {}; method (x, y) {body} end end", self.place())
    }

    fn method(&self) -> Method {
        let (rank, has_keywords) = (self.choices.below(RANKS), self.choices.one_in(4));
        // A singleton and a specialised second parameter would be ambiguous together.
        let special =
            if rank == 1 { ["singleton(3)", "<object>"] } else { ["<integer>", "<float>"] };
        let types = match self.choices.weighted(&[6, 3, 1]) {
            0 => [self.class(), "<object>".into()],
            1 => [self.choices.pick(&["<object>", "<integer>", "<float>", "<real>"]), "<object>"]
                .map(String::from),
            _ => special.map(String::from),
        };
        Method { rank, has_keywords, types }
    }

    fn define_method(&self, method: &Method) -> String {
        format!("define method {} {};", method.generic(), self.method_text(method, 2))
    }

    /// From its parameters on.
    fn method_text(&self, method: &Method, depth: usize) -> String {
        let [first, second] = &method.types;
        let mut scope = self.function(method.rank, depth, &["worth(a)", "y"]);
        let mut parameters = format!("a :: {first}, y :: {second}, #next next-method");
        if first.starts_with("<c") {
            scope.objects.push("a".into());
        }
        if method.has_keywords {
            scope = scope.with_number("scale").with_number("shift");
            parameters = format!("{parameters}, {KEYWORDS}");
        }
        let own = scope.body("y");
        match self.choices.below(if method.is_default() { 1 } else { 4 }) {
            0 => format!("({parameters}) {own} end"),
            1 => format!("({parameters}) {own} + next-method() end"),
            2 => format!("({parameters}) next-method() - {own} end"),
            _ => format!("({parameters}) {own}; next-method() end"),
        }
    }
}
